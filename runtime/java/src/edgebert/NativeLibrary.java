package edgebert;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the C library: from an Android app or java.library.path, or else out of the jar. */
final class NativeLibrary {
  private static final String NAME = "edgebert_jni";
  private static final String FOLDER_PREFIX = NAME + "-";
  private static final long STALE_MILLISECONDS = 60_000;
  private static boolean isLoaded;

  private NativeLibrary() {}

  static synchronized void load() {
    if (isLoaded) {
      return;
    }
    try {
      System.loadLibrary(NAME);
    } catch (UnsatisfiedLinkError absent) {
      loadFromJar(absent);
    }
    isLoaded = true;
  }

  private static String system() {
    String name = System.getProperty("os.name").toLowerCase(Locale.ROOT).split(" ")[0];
    String processor = System.getProperty("os.arch");
    return name.replace("mac", "macos")
        + "-"
        + processor.replace("amd64", "x86_64").replace("aarch64", "arm64");
  }

  private static void loadFromJar(UnsatisfiedLinkError absent) {
    String file = System.mapLibraryName(NAME);
    String resource = "/edgebert/" + system() + "/" + file;
    try (InputStream packed = NativeLibrary.class.getResourceAsStream(resource)) {
      if (packed == null) {
        throw failure(
            "This package has no library for " + system() + ". It needs ARM64 or x86-64, and "
                + "the aar on Android or the jar on Linux, macOS and Windows.",
            absent);
      }
      Unpacked.load(packed, file);
    } catch (IOException | UnsatisfiedLinkError cause) {
      throw failure(
          "The library cannot be run from java.io.tmpdir. Set that to another folder, or copy "
              + file + " from the jar to one in java.library.path.",
          cause);
    }
  }

  private static EdgeBertException failure(String message, Throwable cause) {
    EdgeBertException error = new EdgeBertException(EdgeBertException.Code.DEVICE_ERROR, message);
    error.initCause(cause);
    return error;
  }

  /** It is a class apart because Android 7, which never needs it, has no java.nio.file. */
  private static final class Unpacked {
    static void load(InputStream packed, String name) throws IOException {
      Path folder = Files.createTempDirectory(FOLDER_PREFIX); // which only this user can write
      Path library = folder.resolve(name).toAbsolutePath();
      try {
        Files.copy(packed, library);
        System.load(library.toString());
      } finally {
        if (!delete(folder.toFile(), name)) {
          deleteStale(folder.toFile().getParentFile(), name);
        }
      }
    }

    private static boolean delete(File folder, String name) {
      new File(folder, name).delete();
      return folder.delete();
    }

    /** Windows keeps a library that is in use, so each run deletes those of the runs before it. */
    private static void deleteStale(File parent, String name) {
      File[] folders = parent.listFiles((in, found) -> found.startsWith(FOLDER_PREFIX));
      for (File folder : folders == null ? new File[0] : folders) {
        if (folder.lastModified() < System.currentTimeMillis() - STALE_MILLISECONDS) {
          delete(folder, name);
        }
      }
    }
  }
}
