package edgebert;

import edgebert.Request.Method;
import java.util.LinkedHashMap;
import java.util.Map;

/** One conversation. The same name gets the same placeholder, such as "[PER_1]", in every text. */
public final class Redactor implements AutoCloseable {
  private final Bridge bridge;
  private long handle;

  Redactor(Bridge bridge, long handle) {
    this.bridge = bridge;
    this.handle = handle;
  }

  /** Gives the text with a placeholder for each name and identifier. */
  public String redact(String text) {
    return call(new Request(Method.HIDE).texts(Model.listOf(text))).text();
  }

  /** Puts back what the placeholders in a reply hide, even if their case or brackets changed. */
  public String restore(String text) {
    return call(new Request(Method.RESTORE).texts(Model.listOf(text))).text();
  }

  /** Gives a copy of each placeholder's value. Keep it as secret as the texts. */
  public Map<String, String> getMapping() {
    Reply reply = call(new Request(Method.MAPPING));
    Map<String, String> mapping = new LinkedHashMap<>();
    for (int left = reply.count(); left > 0; left--) {
      mapping.put(reply.text(), reply.text());
    }
    return mapping;
  }

  /** Frees its names. Closing the model does that too. */
  @Override
  public synchronized void close() {
    long closed = handle;
    handle = 0;
    if (closed != 0) {
      bridge.closeRedactor(closed);
    }
  }

  private synchronized Reply call(Request request) {
    if (handle == 0) {
      throw new IllegalStateException("The redactor is closed. Open another.");
    }
    return bridge.call(request.redactor(handle));
  }
}
