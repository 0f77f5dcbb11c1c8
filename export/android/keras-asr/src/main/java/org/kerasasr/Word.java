package org.kerasasr;

/** A word, or one character in scripts written without spaces. */
public final class Word {
  private final String text;
  private final double start;
  private final double end;
  private final double confidence;

  Word(String text, double start, double end, double confidence) {
    this.text = text;
    this.start = start;
    this.end = end;
    this.confidence = confidence;
  }

  public String getText() {
    return text;
  }

  /** Seconds from the start of the recording. */
  public double getStart() {
    return start;
  }

  /** Seconds from the start of the recording. */
  public double getEnd() {
    return end;
  }

  /** From 0 to 1. */
  public double getConfidence() {
    return confidence;
  }

  @Override
  public String toString() {
    return text + " [" + start + ", " + end + "]";
  }
}
