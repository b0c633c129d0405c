package android.content.res;

import java.io.Closeable;
import java.io.FileDescriptor;
import java.io.IOException;

/** The part of Android's class that Assets calls, to compile and test it with no SDK. */
public abstract class AssetFileDescriptor implements Closeable {
  public abstract FileDescriptor getFileDescriptor();

  public abstract long getStartOffset();

  public abstract long getLength();

  @Override
  public abstract void close() throws IOException;
}
