import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;

/** Every path is an empty folder, so that a metastore accepts s3:// and hdfs:// locations with no such service. */
public class EmptyFileSystem extends FileSystem {
  private URI uri;

  @Override public void initialize(URI name, Configuration conf) throws IOException {
    super.initialize(name, conf);
    setConf(conf);
    uri = URI.create(name.getScheme() + "://" + name.getAuthority());
  }

  @Override public URI getUri() { return uri; }
  @Override public FileStatus getFileStatus(Path path) {
    return new FileStatus(0, true, 1, 0, 0, 0, FsPermission.getDirDefault(), System.getProperty("user.name"), "", path);
  }
  @Override public FileStatus[] listStatus(Path path) { return new FileStatus[0]; }
  @Override public boolean mkdirs(Path path, FsPermission permission) { return true; }
  @Override public boolean delete(Path path, boolean recursive) { return true; }
  @Override public boolean rename(Path from, Path to) { return true; }
  @Override public Path getWorkingDirectory() { return new Path(uri + "/"); }
  @Override public void setWorkingDirectory(Path path) {}
  @Override public FSDataInputStream open(Path path, int size) throws IOException { throw new IOException("No files"); }
  @Override public FSDataOutputStream append(Path path, int size, Progressable progress) throws IOException {
    throw new IOException("No files");
  }
  @Override public FSDataOutputStream create(
      Path path, FsPermission permission, boolean overwrite, int size, short copies, long block, Progressable progress)
      throws IOException {
    throw new IOException("No files");
  }
}
