package org.tensorflow.lite;

import static org.tensorflow.lite.LiteRt.call;
import static org.tensorflow.lite.LiteRt.destroy;
import static org.tensorflow.lite.LiteRt.get;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Stands in for the class of this name in LiteRT's Android archive, whose native half runs only on
 * Android, so that the library's own code runs real models on a desktop.
 *
 * <p>Its public members are a subset of the published ones, with the same rules: only arrays resize
 * an input, inputs and arrays may not be empty, outputs are appended at a buffer's position, and
 * two threads may not call at once.
 */
public final class Interpreter implements AutoCloseable {
  private static final Pointer ENVIRONMENT = get("CreateEnvironment", 0, null);
  private static final int CPU = 1;
  private static final int HOST_MEMORY = 1;
  private static final int READ = 0;
  private static final int WRITE = 1;
  private static final int FLOAT32 = 1;
  private static final int INT32 = 2;
  // A LiteRtRankedTensorType is 18 ints: the element type, the rank, the dimensions, the strides.
  private static final int TYPE_INTS = 18;
  private static final int FIRST_DIMENSION = 2;

  /** The time spent inside {@link #runSignature}, for the benchmark. Not part of LiteRT. */
  public static final AtomicLong NANOS = new AtomicLong();

  public static class Options {
    private int threads = 1;

    public Options setNumThreads(int numThreads) {
      threads = numThreads;
      return this;
    }
  }

  private final AtomicBoolean inUse = new AtomicBoolean();
  private final Pointer model;
  private final Pointer compiled;
  private final Pointer signature;
  private final List<String> inputNames;
  private final List<String> outputNames;
  private final Pointer[] inputBuffers;
  private final Pointer[] outputBuffers;
  private final int[] inputLengths;
  private ByteBuffer mapping;

  public Interpreter(ByteBuffer byteBuffer, Options options) {
    require(byteBuffer instanceof MappedByteBuffer, "The model must be memory-mapped");
    mapping = byteBuffer;
    model = get("CreateModelFromBuffer", mapping, (long) mapping.capacity());
    compiled = compile(options.threads);
    signature = get("GetModelSignature", model, 0L);
    inputNames = names("Input");
    outputNames = names("Output");
    inputBuffers = new Pointer[inputNames.size()];
    inputLengths = new int[inputNames.size()];
    outputBuffers = new Pointer[outputNames.size()];
    for (int i = 0; i < outputBuffers.length; i++) {
      outputBuffers[i] = buffer(type("Output", i));
    }
  }

  public void runSignature(
      Map<String, Object> inputs, Map<String, Object> outputs, String signatureKey) {
    long start = System.nanoTime();
    enter();
    try {
      require(get("GetSignatureKey", signature).getString(0).equals(signatureKey), signatureKey);
      require(inputs.keySet().equals(Set.copyOf(inputNames)), "The inputs are " + inputNames);
      inputs.forEach((name, array) -> write(inputNames.indexOf(name), array));
      long inputCount = inputBuffers.length;
      long outputCount = outputBuffers.length;
      call("RunCompiledModel", compiled, 0L, inputCount, inputBuffers, outputCount, outputBuffers);
      outputs.forEach((name, target) -> read(name, (ByteBuffer) target));
    } finally {
      inUse.set(false);
      NANOS.addAndGet(System.nanoTime() - start);
    }
  }

  @Override
  public void close() {
    enter();
    destroy("CompiledModel", compiled);
    for (Pointer[] buffers : List.of(inputBuffers, outputBuffers)) {
      for (Pointer buffer : buffers) {
        discard(buffer);
      }
    }
    destroy("Model", model);
    mapping = null;
  }

  private void enter() {
    if (inUse.getAndSet(true)) {
      throw new AssertionError("The interpreter is closed, or in use by another thread");
    }
  }

  private Pointer compile(int threads) {
    Pointer options = get("CreateOptions");
    call("SetOptionsHardwareAccelerators", options, CPU);
    String settings = "num_threads = " + threads + "\n";
    Pointer owned = new Pointer(Native.malloc(settings.length() + 1));
    owned.setString(0, settings);
    Pointer free = NativeLibrary.getInstance("c").getFunction("free");
    call("AddOpaqueOptions", options, get("CreateOpaqueOptions", "xnnpack", owned, free));
    try {
      return get("CreateCompiledModel", ENVIRONMENT, model, options);
    } finally {
      destroy("Options", options);
    }
  }

  private List<String> names(String side) {
    List<String> names = new ArrayList<>();
    for (long i = 0; i < Pointer.nativeValue(get("GetNumSignature" + side + "s", signature)); i++) {
      names.add(get("GetSignature" + side + "Name", signature, i).getString(0));
    }
    return names;
  }

  private int[] type(String side, long index) {
    int[] type = new int[TYPE_INTS];
    Pointer tensor = get("GetSignature" + side + "TensorByIndex", signature, index);
    call("GetRankedTensorType", tensor, type);
    return type;
  }

  private Pointer buffer(int[] type) {
    long bytes = type[0] == FLOAT32 || type[0] == INT32 ? 4 : 1;
    for (int axis = 0; axis < (type[1] & 0x7f); axis++) {
      bytes *= type[FIRST_DIMENSION + axis];
    }
    return get("CreateManagedTensorBuffer", ENVIRONMENT, HOST_MEMORY, type, bytes);
  }

  private void write(int index, Object array) {
    int length = Array.getLength(array);
    require(length > 0, "Array lengths cannot be 0");
    int[] type = type("Input", index);
    require(type[0] == FLOAT32 ? array instanceof float[] : array instanceof int[], "Wrong type");
    if (length != inputLengths[index]) {
      if (length != type[FIRST_DIMENSION]) {
        call("CompiledModelResizeInputTensor", compiled, 0L, (long) index, new int[] {length}, 1L);
      }
      type[FIRST_DIMENSION] = inputLengths[index] = length;
      discard(inputBuffers[index]);
      inputBuffers[index] = buffer(type);
    }
    Pointer data = lock(inputBuffers[index], WRITE);
    if (array instanceof float[] floats) {
      data.write(0, floats, 0, length);
    } else {
      data.write(0, (int[]) array, 0, length);
    }
    call("UnlockTensorBuffer", inputBuffers[index]);
  }

  private void read(String name, ByteBuffer target) {
    require(outputNames.contains(name), "The outputs are " + outputNames);
    Pointer buffer = outputBuffers[outputNames.indexOf(name)];
    long bytes = Pointer.nativeValue(get("GetTensorBufferPackedSize", buffer));
    target.put(lock(buffer, READ).getByteBuffer(0, bytes));
    call("UnlockTensorBuffer", buffer);
  }

  private static Pointer lock(Pointer buffer, int mode) {
    try (Memory address = new Memory(Native.POINTER_SIZE)) {
      call("LockTensorBuffer", buffer, address, mode);
      return address.getPointer(0);
    }
  }

  private static void discard(Pointer buffer) {
    if (buffer != null) {
      destroy("TensorBuffer", buffer);
    }
  }

  private static void require(boolean condition, String message) {
    if (!condition) {
      throw new IllegalArgumentException(message);
    }
  }
}
