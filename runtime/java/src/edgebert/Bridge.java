package edgebert;

import java.nio.ByteBuffer;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** One model's C library. native/jni.c is its other side. */
final class Bridge {
  // Calls share it, and closing waits for them.
  private final ReadWriteLock lock = new ReentrantReadWriteLock();
  private long address;
  // The library reads its table of words from here, so it must not be collected.
  private ByteBuffer inUse;

  Bridge() {
    NativeLibrary.load();
    address = create();
    if (address == 0) {
      throw noMemory();
    }
  }

  /** Opens the buffer's remaining bytes, or with no buffer the request's path. */
  Reply open(Request request, ByteBuffer buffer) {
    if (buffer == null) {
      return call(request, null);
    }
    ByteBuffer file = buffer.slice();
    if (!file.isDirect()) {
      file = ByteBuffer.allocateDirect(file.remaining()).put(file);
    } else if (file.isReadOnly()) {
      inUse = file;
    }
    return call(request, file);
  }

  Reply call(Request request) {
    return call(request, null);
  }

  private Reply call(Request request, ByteBuffer file) {
    byte[] bytes = request.toBytes();
    lock.readLock().lock();
    try {
      if (address == 0) {
        throw new IllegalStateException("The model is closed. Load another.");
      }
      byte[] reply = exchange(address, bytes, file, inUse != null);
      if (reply == null) {
        throw noMemory();
      }
      return new Reply(reply);
    } finally {
      lock.readLock().unlock();
    }
  }

  /** The library keeps its redactors in one list, which has no lock of its own. */
  synchronized long openRedactor(Request request) {
    return call(request).handle();
  }

  /** Closing the model has freed them all. */
  synchronized void closeRedactor(long redactor) {
    lock.readLock().lock();
    try {
      if (address != 0) {
        call(new Request(Request.Method.CLOSE_REDACTOR).redactor(redactor));
      }
    } finally {
      lock.readLock().unlock();
    }
  }

  void close() {
    lock.writeLock().lock();
    try {
      if (address != 0) {
        destroy(address);
      }
      address = 0;
      inUse = null;
    } finally {
      lock.writeLock().unlock();
    }
  }

  private static EdgeBertException noMemory() {
    return new EdgeBertException(
        EdgeBertException.Code.NO_MEMORY, "Memory ran out. Use fewer or shorter texts.");
  }

  /** The library asks this often, on the thread that made the call. */
  private boolean isCancelled() {
    return Thread.currentThread().isInterrupted();
  }

  private static native long create();

  private native byte[] exchange(long bridge, byte[] request, ByteBuffer file, boolean inPlace);

  private native void destroy(long bridge);
}
