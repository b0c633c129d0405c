package edgebert;

import java.util.List;

/** One text of a reranked list. */
public final class Match {
  /** The text's place in the list that was ranked. */
  public final int index;

  /** That text. */
  public final String text;

  /** Above 0 is likelier relevant than not. */
  public final double score;

  /** Whether a part of the text was not read. */
  public final boolean truncated;

  Match(Reply reply, List<String> texts) {
    index = reply.count();
    text = texts.get(index);
    score = reply.real();
    truncated = reply.flag();
  }

  @Override
  public String toString() {
    return "Match(index=" + index + ", score=" + score + ")";
  }
}
