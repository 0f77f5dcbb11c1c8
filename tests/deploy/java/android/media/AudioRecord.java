package android.media;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Stands in for Android's recorder. It hears what a test queues. */
public class AudioRecord {
  public static final BlockingQueue<Short> SOUND = new LinkedBlockingQueue<>();
  public static final AtomicInteger OPEN = new AtomicInteger();
  public static volatile boolean permitted;
  /** What {@code read} returns once the sound has run out; errors are negative. */
  public static volatile int afterSound;

  private int recordingState = 1;

  public AudioRecord(int source, int sampleRate, int channels, int encoding, int bufferBytes) {
    OPEN.incrementAndGet();
  }

  public int getState() {
    return permitted ? 1 : 0;
  }

  public void startRecording() {
    recordingState = 3;
  }

  public int getRecordingState() {
    return recordingState;
  }

  public int read(short[] samples, int offset, int size) {
    LockSupport.parkNanos(1_000_000);
    int count = 0;
    while (count < size && !SOUND.isEmpty()) {
      samples[offset + count++] = SOUND.remove();
    }
    return count > 0 ? count : afterSound;
  }

  public void release() {
    OPEN.decrementAndGet();
  }
}
