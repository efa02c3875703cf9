import java.util.Collections;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.TransactionalMetaStoreEventListener;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.events.*;
import org.apache.hadoop.hive.metastore.messaging.*;

/** Stands in for Hive 4's DbNotificationListener, which is in another artifact. The messages, their encoding and the log are Hive's own. */
public class LoggingListener extends TransactionalMetaStoreEventListener {
  private final MessageBuilder messages = MessageBuilder.getInstance();

  public LoggingListener(Configuration configuration) {
    super(configuration);
  }

  private void log(ListenerEvent cause, EventMessage message, String database, String table) throws MetaException {
    MessageEncoder encoder = MessageFactory.getDefaultInstance(getConf());
    NotificationEvent event = new NotificationEvent(0, (int) (System.currentTimeMillis() / 1000), message.getEventType().toString(), encoder.getSerializer().serialize(message));
    event.setMessageFormat(encoder.getMessageFormat());
    event.setCatName("hive");
    event.setDbName(database);
    event.setTableName(table);
    cause.getIHMSHandler().getMS().addNotificationEvent(event);
  }

  private void log(ListenerEvent cause, EventMessage message, Table table) throws MetaException {
    log(cause, message, table.getDbName(), table.getTableName());
  }

  public void onCreateDatabase(CreateDatabaseEvent event) throws MetaException {
    log(event, messages.buildCreateDatabaseMessage(event.getDatabase()), event.getDatabase().getName(), null);
  }

  public void onCreateTable(CreateTableEvent event) throws MetaException {
    log(event, messages.buildCreateTableMessage(event.getTable(), null), event.getTable());
  }

  public void onDropTable(DropTableEvent event) throws MetaException {
    log(event, messages.buildDropTableMessage(event.getTable()), event.getTable());
  }

  public void onAlterTable(AlterTableEvent event) throws MetaException {
    log(event, messages.buildAlterTableMessage(event.getOldTable(), event.getNewTable(), event.getIsTruncateOp(), event.getWriteId()), event.getNewTable());
  }

  public void onAddPartition(AddPartitionEvent event) throws MetaException {
    log(event, messages.buildAddPartitionMessage(event.getTable(), event.getPartitionIterator(), Collections.emptyIterator()), event.getTable());
  }

  public void onDropPartition(DropPartitionEvent event) throws MetaException {
    log(event, messages.buildDropPartitionMessage(event.getTable(), event.getPartitionIterator()), event.getTable());
  }

  public void onAlterPartition(AlterPartitionEvent event) throws MetaException {
    log(event, messages.buildAlterPartitionMessage(event.getTable(), event.getOldPartition(), event.getNewPartition(), event.getIsTruncateOp(), event.getWriteId()), event.getTable());
  }
}
