package edgebert.tests;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import edgebert.Assets;
import edgebert.EdgeBertException;
import edgebert.Entity;
import edgebert.Model;
import edgebert.Options;
import edgebert.Redactor;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** EDGEBERT_CASES is the folder that tests/packages/reference.py wrote. */
public final class ModelTest {
  private static final File TAGGER = new File(System.getenv("EDGEBERT_CASES"), "tagger.ebert");
  private static final String TEXT = "Mail Ada at ada@example.org.";
  private static final List<Entity> EXPECTED = hidden(Model.load(TAGGER));

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private static List<Entity> hidden(Model opened) {
    try (Model model = opened) {
      System.gc(); // the model has to keep its own buffer
      return model.redactions(Collections.singletonList(TEXT)).get(0);
    }
  }

  @Test
  public void buffersThatCanChangeAreCopied() throws IOException {
    byte[] bytes = Files.readAllBytes(TAGGER.toPath());
    int size = bytes.length + 3;
    for (ByteBuffer buffer :
        Arrays.asList(ByteBuffer.allocate(size), ByteBuffer.allocateDirect(size))) {
      buffer.put(new byte[3]).put(bytes).position(3);
      assertEquals(EXPECTED, hidden(Model.load(buffer.asReadOnlyBuffer())));
      Model model = Model.load(buffer, new Options().threads(1));
      buffer.put(new byte[bytes.length]);
      assertEquals(EXPECTED, hidden(model));
    }
    assertThrows(EdgeBertException.class, () -> Model.load(ByteBuffer.allocate(0)));
  }

  @Test
  public void assetsOpenStoredOrCompressed() throws IOException {
    File app = folder.newFile();
    byte[] bytes = Files.readAllBytes(TAGGER.toPath());
    Files.write(app.toPath(), ByteBuffer.allocate(bytes.length + 99).putInt(1).put(bytes).array());
    AssetManager assets = new FakeAssets(app);
    assertEquals(EXPECTED, hidden(Assets.load(assets, "stored")));
    assertEquals(EXPECTED, hidden(Assets.load(assets, "compressed")));
    assertThrows(FileNotFoundException.class, () -> Assets.load(assets, "missing"));
  }

  @Test
  public void loneSurrogatesMoveNoOffset() {
    try (Model model = Model.load(TAGGER)) {
      List<String> texts = Collections.singletonList((char) 0xd83d + " ada@example.org");
      Entity found = model.redactions(texts, new Options().labels("EMAIL")).get(0).get(0);
      assertEquals("2 ada@example.org", found.start + " " + found.text);
    }
  }

  @Test
  public void mistakesAreRefused() {
    Model model = Model.load(TAGGER);
    assertThrows(NullPointerException.class, () -> model.redact(null));
    assertThrows(NullPointerException.class, () -> model.tagBatch(Arrays.asList(TEXT, null)));
    Options none = new Options();
    for (Options options :
        Arrays.asList(none.pair(TEXT), none.threads(1), none.mapping(Collections.emptyMap()))) {
      Exception error = assertThrows(EdgeBertException.class, () -> model.tag(TEXT, options));
      assertTrue(error.getMessage().startsWith("This call has no option"));
    }
    assertThrows(EdgeBertException.class, () -> Model.load(TAGGER + "\0.txt"));
    Redactor first = model.redactor();
    Redactor second = model.redactor();
    first.close();
    assertThrows(IllegalStateException.class, first::getMapping);
    assertEquals(TEXT, second.restore(second.redact(TEXT)));
    model.close();
    assertThrows(IllegalStateException.class, () -> second.redact(TEXT));
    assertThrows(IllegalStateException.class, () -> model.tag(TEXT));
    second.close();
    model.close();
  }

  @Test
  public void anInterruptEndsTheCall() {
    try (Model model = Model.load(TAGGER)) {
      Thread.currentThread().interrupt();
      assertThrows(CancellationException.class, () -> model.tag(TEXT));
      assertTrue(Thread.interrupted());
      assertEquals(EXPECTED, hidden(model));
    }
  }

  @Test
  public void closingWaitsForEveryThread() throws InterruptedException {
    Model model = Model.load(TAGGER);
    ExecutorService pool = Executors.newCachedThreadPool();
    CountDownLatch rounds = new CountDownLatch(400);
    List<Future<?>> threads = new ArrayList<>();
    for (int at = 0; at < 4; at++) {
      threads.add(pool.submit(() -> converseUntilClosed(model, rounds)));
    }
    rounds.await();
    model.close();
    for (Future<?> thread : threads) {
      Throwable end = assertThrows(ExecutionException.class, thread::get).getCause();
      assertEquals(IllegalStateException.class, end.getClass());
    }
    pool.shutdown();
  }

  private static void converseUntilClosed(Model model, CountDownLatch rounds) {
    try {
      while (true) {
        try (Redactor redactor = model.redactor()) {
          assertEquals(TEXT, redactor.restore(redactor.redact(TEXT)));
        }
        rounds.countDown();
      }
    } finally {
      while (rounds.getCount() > 0) { // or a failure would hang the test
        rounds.countDown();
      }
    }
  }

  /** As on Android, only an asset that is stored uncompressed has a descriptor. */
  private static final class FakeAssets extends AssetManager {
    private final File app;

    FakeAssets(File app) {
      this.app = app;
    }

    @Override
    public InputStream open(String name) throws IOException {
      return new FileInputStream(name.equals("compressed") ? TAGGER : new File(app, name));
    }

    @Override
    public AssetFileDescriptor openFd(String name) throws IOException {
      FileInputStream in = new FileInputStream(name.equals("stored") ? app : new File(app, name));
      FileDescriptor descriptor = in.getFD();
      return new AssetFileDescriptor() {
        @Override
        public FileDescriptor getFileDescriptor() {
          return descriptor;
        }

        @Override
        public long getStartOffset() {
          return Integer.BYTES;
        }

        @Override
        public long getLength() {
          return TAGGER.length();
        }

        @Override
        public void close() throws IOException {
          in.close();
        }
      };
    }
  }
}
