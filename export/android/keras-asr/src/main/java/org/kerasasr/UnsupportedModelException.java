package org.kerasasr;

import java.io.IOException;

/** The file is damaged, is not an export of keras_asr, or needs a newer library. */
public final class UnsupportedModelException extends IOException {
  private static final long serialVersionUID = 1;

  UnsupportedModelException(String message, Throwable cause) {
    super(message, cause);
  }
}
