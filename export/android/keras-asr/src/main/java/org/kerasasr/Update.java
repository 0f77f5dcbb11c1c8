package org.kerasasr;

/** A stream's current utterance. It replaces the last update, unless that one was final. */
public final class Update {
  private final Transcript transcript;
  private final boolean isFinal;

  Update(Transcript transcript, boolean isFinal) {
    this.transcript = transcript;
    this.isFinal = isFinal;
  }

  /** Its times count from the start of the stream. */
  public Transcript getTranscript() {
    return transcript;
  }

  /** Empty when an earlier partial result turned out not to be speech. */
  public String getText() {
    return transcript.getText();
  }

  /** Whether the utterance has ended, so that its text will not change. */
  public boolean isFinal() {
    return isFinal;
  }

  @Override
  public String toString() {
    return (isFinal ? "final: " : "partial: ") + transcript;
  }
}
