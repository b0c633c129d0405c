package edgebert;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.IntFunction;

/** What the C library answered. runtime/native/bridge/bridge.h has its format. */
final class Reply {
  private static final int CANCELLED = 5;

  private final ByteBuffer in;

  /** The first byte is the status. It throws the failure that a reply holds. */
  Reply(byte[] bytes) {
    in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    int status = in.get();
    if (status == CANCELLED) {
      throw new CancellationException("The thread was interrupted.");
    }
    if (status != 0) {
      EdgeBertException.Code code = EdgeBertException.Code.values()[status - 1];
      throw new EdgeBertException(code, text(in.remaining()));
    }
  }

  int count() {
    return in.getInt();
  }

  boolean flag() {
    return count() != 0;
  }

  double real() {
    return in.getDouble();
  }

  long handle() {
    return in.getLong();
  }

  String text() {
    return text(count());
  }

  private String text(int size) {
    int start = in.position();
    in.position(start + size);
    return new String(in.array(), start, size, StandardCharsets.UTF_8);
  }

  float[] floats() {
    float[] values = new float[count()];
    in.asFloatBuffer().get(values);
    in.position(in.position() + Float.BYTES * values.length);
    return values;
  }

  List<String> texts() {
    return list(count(), at -> text());
  }

  static <T> List<T> list(int count, IntFunction<T> item) {
    List<T> items = new ArrayList<>(count);
    for (int at = 0; at < count; at++) {
      items.add(item.apply(at));
    }
    return Collections.unmodifiableList(items);
  }
}
