import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.net.InetAddress;
import org.apache.hadoop.hive.metastore.HiveMetaStore;

/** Hive before 4 has no setting for the address that it listens on, so this makes "any address" mean loopback. */
public class LoopbackMetastore {
  public static void main(String[] args) throws Throwable {
    Method any = InetAddress.class.getDeclaredMethod("anyLocalAddress");
    any.setAccessible(true);
    any.invoke(null);
    Field implementation = InetAddress.class.getDeclaredField("impl");
    implementation.setAccessible(true);
    Object addresses = implementation.get(null);
    Field remembered = addresses.getClass().getDeclaredField("anyLocalAddress");
    remembered.setAccessible(true);
    remembered.set(addresses, InetAddress.getLoopbackAddress());
    HiveMetaStore.main(args);
  }
}
