import java.util.*;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.TSocket;

/** Copies each table of the database `bench` into a new database with Hive's own client, and prints the seconds spent reading and writing. */
public class PartitionRates {
  static final int BATCH = 500;

  public static void main(String[] args) throws Exception {
    TSocket socket = new TSocket("127.0.0.1", Integer.parseInt(args[0]));
    socket.open();
    ThriftHiveMetastore.Client client = new ThriftHiveMetastore.Client(new TBinaryProtocol(socket));
    String copy = args[1];
    client.create_database(new Database(copy, null, "s3://lake/" + copy, new HashMap<>()));
    long reading = 0, writing = 0;
    for (String name : client.get_all_tables("bench")) {
      Table table = client.get_table_req(new GetTableRequest("bench", name)).getTable();
      Table made = new Table(name, copy, table.getOwner(), 0, 0, 0, table.getSd(), table.getPartitionKeys(), table.getParameters(), null, null, table.getTableType());
      client.create_table(made);
      long start = System.nanoTime();
      List<String> names = client.get_partition_names("bench", name, (short) -1);
      reading += System.nanoTime() - start;
      for (int first = 0; first < names.size(); first += BATCH) {
        start = System.nanoTime();
        List<Partition> batch = client.get_partitions_by_names("bench", name, names.subList(first, Math.min(first + BATCH, names.size())));
        reading += System.nanoTime() - start;
        start = System.nanoTime();
        for (Partition partition : batch) partition.setDbName(copy);
        AddPartitionsRequest request = new AddPartitionsRequest(copy, name, batch, false);
        request.setNeedResult(false);
        client.add_partitions_req(request);
        writing += System.nanoTime() - start;
      }
    }
    System.out.println("[" + reading / 1e9 + "," + writing / 1e9 + "]");
  }
}
