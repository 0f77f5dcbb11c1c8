package org.kerasasr;

import java.util.Collections;
import java.util.List;

/** Everything recognised in one recording. */
public final class Transcript {
  private final String text;
  private final List<Word> words;
  private final double confidence;
  private final String language;

  Transcript(String text, List<Word> words, double confidence, String language) {
    this.text = text;
    this.words = Collections.unmodifiableList(words);
    this.confidence = confidence;
    this.language = language;
  }

  /** Empty when there is no speech. */
  public String getText() {
    return text;
  }

  public List<Word> getWords() {
    return words;
  }

  /** From 0 to 1. */
  public double getConfidence() {
    return confidence;
  }

  /** A code such as "en". Null when none was given and there is no speech to tell it from. */
  public String getLanguage() {
    return language;
  }

  @Override
  public String toString() {
    return text;
  }
}
