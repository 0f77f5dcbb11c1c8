package org.kerasasr;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import android.media.AudioRecord;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

public class MicrophoneTest implements Microphone.Listener {
  @Rule public final Timeout noDeadlock = Timeout.seconds(120);
  private final List<Update> updates = new CopyOnWriteArrayList<>();
  private final List<Exception> errors = new CopyOnWriteArrayList<>();
  private final CountDownLatch updated = new CountDownLatch(1);
  private final CountDownLatch stopped = new CountDownLatch(1);
  private Recognizer recognizer;

  @Before
  public void speak() throws IOException {
    recognizer = Cases.open("las_pyramid");
    AudioRecord.permitted = true;
    AudioRecord.afterSound = 0;
    AudioRecord.SOUND.clear();
    queueSpeech();
  }

  @After
  public void theMicrophoneIsReleased() {
    recognizer.close();
    assertEquals(0, AudioRecord.OPEN.get());
  }

  @Test
  public void partialResultsComeThenClosingBringsTheFinalOne() throws Exception {
    Microphone microphone = start();
    updated.await();
    while (!AudioRecord.SOUND.isEmpty()) {
      Thread.sleep(1);
    }
    microphone.close();
    stopped.await();
    assertEquals(List.of(), errors);
    assertTrue(updates.size() > 1);
    assertHeardEverything();
  }

  @Test
  public void aRefusedPermissionReachesTheListener() throws Exception {
    AudioRecord.permitted = false;
    start();
    stopped.await();
    assertEquals(List.of(), updates);
    assertTrue(errors.get(0).getMessage().contains("RECORD_AUDIO"));
  }

  @Test
  public void aMicrophoneThatDiesLosesNoWords() throws Exception {
    AudioRecord.afterSound = -6;
    start();
    stopped.await();
    assertTrue(errors.get(0).getMessage().contains("-6"));
    assertHeardEverything();
  }

  @Test
  public void closingTheRecognizerStopsTheRecording() throws Exception {
    start();
    updated.await();
    recognizer.close();
    queueSpeech();
    stopped.await();
    assertEquals("The recognizer is closed", errors.get(0).getMessage());
  }

  private Microphone start() {
    return Microphone.start(recognizer, new Options().withPause(60), Runnable::run, this);
  }

  private static void queueSpeech() throws IOException {
    for (short sample : Cases.sound("speech")) {
      AudioRecord.SOUND.add(sample);
    }
  }

  private void assertHeardEverything() throws Exception {
    Update last = updates.get(updates.size() - 1);
    assertEquals(List.of(last), updates.stream().filter(Update::isFinal).toList());
    Cases.assertMatches(Cases.expected("las"), last.getTranscript());
  }

  @Override
  public void onUpdate(Update update, long latencyMillis) {
    updates.add(update);
    updated.countDown();
  }

  @Override
  public void onError(Exception error) {
    errors.add(error);
  }

  @Override
  public void onStopped() {
    stopped.countDown();
  }
}
