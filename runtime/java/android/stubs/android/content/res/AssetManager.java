package android.content.res;

import java.io.IOException;
import java.io.InputStream;

/** The part of Android's class that Assets calls, to compile and test it with no SDK. */
public abstract class AssetManager {
  public abstract InputStream open(String name) throws IOException;

  public abstract AssetFileDescriptor openFd(String name) throws IOException;
}
