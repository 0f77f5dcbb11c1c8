package org.kerasasr;

import static android.media.AudioFormat.CHANNEL_IN_MONO;
import static android.media.AudioFormat.ENCODING_PCM_16BIT;
import static android.media.MediaRecorder.AudioSource.VOICE_RECOGNITION;
import static org.kerasasr.Recognizer.SAMPLE_RATE;

import android.annotation.SuppressLint;
import android.media.AudioRecord;
import android.os.Handler;
import android.os.Looper;
import java.io.Closeable;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executor;

/**
 * Transcribes from the microphone until closed. The app must hold the {@code RECORD_AUDIO}
 * permission.
 *
 * <p>One thread records and another recognises. The second takes all the sound that has gathered,
 * so a slow device gives fewer partial results instead of falling behind.
 */
public final class Microphone implements Closeable {
  /** Its methods run on the main thread, unless {@code start} was given an executor. */
  public interface Listener {
    /** {@code latencyMillis} is the time from recording the newest sound to having its text. */
    void onUpdate(Update update, long latencyMillis);

    /** Recording or recognition has failed, and {@link #onStopped} follows. */
    void onError(Exception error);

    /** The last call. The microphone is released, and the recogniser may be closed. */
    default void onStopped() {}
  }

  private static final int CHUNK = SAMPLE_RATE / 20;
  private static final int BUFFER_BYTES = 2 * SAMPLE_RATE;
  private static final int MAX_BACKLOG_SECONDS = 120;

  private final SpeechStream stream;
  private final Executor executor;
  private final Listener listener;
  private volatile boolean closed;

  private final Object lock = new Object();
  private short[] backlog = new short[SAMPLE_RATE];
  private int backlogSize;
  private long newestNanos = System.nanoTime();
  private boolean recording = true;

  private Microphone(SpeechStream stream, Executor executor, Listener listener) {
    this.stream = stream;
    this.executor = executor;
    this.listener = listener;
  }

  public static Microphone start(Recognizer recognizer, Listener listener) {
    return start(recognizer, new Options(), listener);
  }

  public static Microphone start(Recognizer recognizer, Options options, Listener listener) {
    return start(recognizer, options, new Handler(Looper.getMainLooper())::post, listener);
  }

  /** Returns at once. The executor must run its tasks in order. */
  public static Microphone start(
      Recognizer recognizer, Options options, Executor executor, Listener listener) {
    Microphone microphone =
        new Microphone(recognizer.stream(SAMPLE_RATE, options), executor, listener);
    new Thread(microphone::recordAndRecognize, "keras_asr microphone").start();
    return microphone;
  }

  /** Stops recording and returns at once. The last words still arrive, as a final update. */
  @Override
  public void close() {
    closed = true;
  }

  private void recordAndRecognize() {
    Thread recognition = new Thread(this::recognize, "keras_asr recognition");
    recognition.start();
    try {
      record();
    } catch (IOException | RuntimeException error) {
      executor.execute(() -> listener.onError(error));
    } finally {
      synchronized (lock) {
        recording = false;
        lock.notifyAll();
      }
      awaitEnd(recognition);
      executor.execute(listener::onStopped);
    }
  }

  @SuppressLint("MissingPermission") // The app asks for it; a refusal reaches the listener.
  private void record() throws IOException {
    AudioRecord recorder =
        new AudioRecord(
            VOICE_RECOGNITION, SAMPLE_RATE, CHANNEL_IN_MONO, ENCODING_PCM_16BIT, BUFFER_BYTES);
    try {
      if (recorder.getState() != AudioRecord.STATE_INITIALIZED) {
        throw new IOException("Cannot open the microphone; is RECORD_AUDIO granted?");
      }
      recorder.startRecording();
      if (recorder.getRecordingState() != AudioRecord.RECORDSTATE_RECORDING) {
        throw new IOException("Cannot start the microphone; is another app using it?");
      }
      short[] chunk = new short[CHUNK];
      while (!closed) {
        int count = recorder.read(chunk, 0, chunk.length);
        if (count < 0) {
          throw new IOException("The microphone stopped with AudioRecord error " + count);
        }
        gather(chunk, count);
      }
    } finally {
      recorder.release();
    }
  }

  private void gather(short[] chunk, int count) throws IOException {
    synchronized (lock) {
      if (backlogSize >= MAX_BACKLOG_SECONDS * SAMPLE_RATE) {
        throw new IOException(
            "Recognition is " + MAX_BACKLOG_SECONDS + " s behind; use a smaller model");
      }
      if (backlogSize + count > backlog.length) {
        backlog = Arrays.copyOf(backlog, 2 * backlog.length);
      }
      System.arraycopy(chunk, 0, backlog, backlogSize, count);
      backlogSize += count;
      newestNanos = System.nanoTime();
      lock.notifyAll();
    }
  }

  private void recognize() {
    try {
      for (boolean more = true; more; ) {
        short[] sound;
        long recordedNanos;
        synchronized (lock) {
          while (backlogSize == 0 && recording) {
            lock.wait();
          }
          sound = Arrays.copyOf(backlog, backlogSize);
          backlogSize = 0;
          recordedNanos = newestNanos;
          more = recording;
        }
        deliver(more ? stream.push(sound) : stream.finish(sound), recordedNanos);
      }
    } catch (InterruptedException | RuntimeException error) {
      close();
      executor.execute(() -> listener.onError(error));
    }
  }

  private void deliver(List<Update> updates, long recordedNanos) {
    long latencyMillis = (System.nanoTime() - recordedNanos) / 1_000_000;
    for (Update update : updates) {
      executor.execute(() -> listener.onUpdate(update, latencyMillis));
    }
  }

  private static void awaitEnd(Thread thread) {
    try {
      thread.join();
    } catch (InterruptedException error) {
      Thread.currentThread().interrupt();
    }
  }
}
