package edgebert;

import java.util.Arrays;
import java.util.List;

/** A stretch of a text, such as a name. */
public final class Entity {
  /** The same as {@code source.substring(start, end)}. */
  public final String text;

  /** Its type, such as "PER". */
  public final String label;

  /** From 0 to 1. */
  public final double score;

  /** Where it starts, in UTF-16 units. */
  public final int start;

  /** Where the text after it starts. */
  public final int end;

  Entity(Reply reply, String source) {
    label = reply.text();
    score = reply.real();
    start = reply.count();
    end = reply.count();
    text = source.substring(start, end);
  }

  private List<Object> fields() {
    return Arrays.<Object>asList(text, label, score, start, end);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Entity && fields().equals(((Entity) other).fields());
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }

  @Override
  public String toString() {
    return "Entity(text=" + text + ", label=" + label + ", start=" + start + ", end=" + end + ")";
  }
}
