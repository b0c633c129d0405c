package edgebert;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.ReadableByteChannel;

/** Opens a model from an Android app's assets. */
public final class Assets {
  private Assets() {}

  /**
   * Maps the asset, if the app stores it uncompressed. Otherwise it is read whole, which takes
   * longer and needs more memory.
   */
  public static Model load(AssetManager assets, String name) throws IOException {
    return load(assets, name, Options.NONE);
  }

  /** The same, with options. */
  public static Model load(AssetManager assets, String name, Options options) throws IOException {
    ByteBuffer bytes;
    try (AssetFileDescriptor asset = assets.openFd(name);
        FileInputStream app = new FileInputStream(asset.getFileDescriptor())) {
      long start = asset.getStartOffset();
      bytes = app.getChannel().map(FileChannel.MapMode.READ_ONLY, start, asset.getLength());
    } catch (FileNotFoundException compressedOrMissing) {
      bytes = read(assets, name);
    }
    return Model.load(bytes, options);
  }

  private static ByteBuffer read(AssetManager assets, String name) throws IOException {
    try (InputStream in = assets.open(name);
        ReadableByteChannel channel = Channels.newChannel(in)) {
      ByteBuffer bytes = ByteBuffer.allocateDirect(in.available()); // an asset knows its length
      while (bytes.hasRemaining() && channel.read(bytes) >= 0) {
        continue;
      }
      bytes.flip();
      return bytes;
    }
  }
}
