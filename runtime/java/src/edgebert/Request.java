package edgebert;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.CharsetEncoder;
import java.nio.charset.CodingErrorAction;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.Collections;
import java.util.Map;

/** A call of the C library. runtime/native/bridge/bridge.h has its format. */
final class Request {
  enum Method {
    OPEN_MODEL,
    CLASSIFY,
    RERANK,
    EMBED,
    TAG,
    REDACTIONS,
    REDACT,
    OPEN_REDACTOR,
    HIDE,
    RESTORE,
    MAPPING,
    CLOSE_REDACTOR
  }

  private enum OptionType {
    REAL,
    FLAG,
    TEXT,
    LIST,
    OTHER
  }

  private static final int NO_TEXT = -1;

  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  // A lone surrogate becomes U+FFFD, which is one UTF-16 unit too, so offsets hold.
  private final CharsetEncoder encoder =
      StandardCharsets.UTF_8
          .newEncoder()
          .onMalformedInput(CodingErrorAction.REPLACE)
          .replaceWith("\uFFFD".getBytes(StandardCharsets.UTF_8)); // the replacement character
  private final Method method;
  private long redactor;
  private Collection<String> texts = Collections.emptyList();
  private Collection<String> seconds = Collections.emptyList();
  private Map<String, Object> options = Collections.emptyMap();

  Request(Method method) {
    this.method = method;
  }

  Request redactor(long handle) {
    redactor = handle;
    return this;
  }

  Request texts(Collection<String> values) {
    texts = values;
    return this;
  }

  Request seconds(Collection<String> values) {
    seconds = values;
    return this;
  }

  Request options(Options given) {
    options = given.values;
    return this;
  }

  byte[] toBytes() {
    out.reset();
    putCount(method.ordinal());
    putNumber(redactor, Long.BYTES);
    putTexts(texts);
    putTexts(seconds);
    putCount(options.size());
    for (Map.Entry<String, Object> option : options.entrySet()) {
      putText(option.getKey());
      putValue(option.getValue());
    }
    return out.toByteArray();
  }

  private void putValue(Object value) {
    if (value instanceof Double) {
      putCount(OptionType.REAL.ordinal());
      putNumber(Double.doubleToLongBits((Double) value), Double.BYTES);
    } else if (value instanceof Boolean) {
      putCount(OptionType.FLAG.ordinal());
      putCount((Boolean) value ? 1 : 0);
    } else if (value instanceof String) {
      putCount(OptionType.TEXT.ordinal());
      putText((String) value);
    } else if (value instanceof Collection) {
      putCount(OptionType.LIST.ordinal());
      putTexts((Collection<?>) value);
    } else {
      putCount(OptionType.OTHER.ordinal()); // which the library refuses by its name
    }
  }

  private void putTexts(Collection<?> values) {
    putCount(values.size());
    for (Object value : values) {
      putText((String) value);
    }
  }

  private void putText(String value) {
    if (value == null) {
      putCount(NO_TEXT);
      return;
    }
    try {
      ByteBuffer bytes = encoder.encode(CharBuffer.wrap(value));
      putCount(bytes.limit());
      out.write(bytes.array(), bytes.arrayOffset(), bytes.limit());
      out.write(0);
    } catch (CharacterCodingException impossible) {
      throw new AssertionError(impossible);
    }
  }

  private void putCount(int count) {
    putNumber(count, Integer.BYTES);
  }

  private void putNumber(long value, int size) {
    for (int at = 0; at < size; at++) {
      out.write((int) (value >>> Byte.SIZE * at));
    }
  }
}
