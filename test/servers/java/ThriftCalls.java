import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.util.*;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.thrift.*;
import org.apache.thrift.meta_data.*;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TType;
import org.apache.thrift.transport.TSocket;

/**
 * Reads {"method", "values"} lines, makes each call with Hive's generated client, and answers in JSON.
 * A map whose keys are lists has those keys as JSON text; a long beyond 2^53 is a string; bytes are base64.
 */
@SuppressWarnings({"unchecked", "rawtypes"})
public class ThriftCalls {
  static final ObjectMapper JSON = new ObjectMapper();
  static final String API = "org.apache.hadoop.hive.metastore.api.";

  public static void main(String[] args) throws Exception {
    PrintStream out = new PrintStream(System.out, true, "UTF-8");
    System.setOut(System.err);
    TSocket socket = new TSocket("127.0.0.1", Integer.parseInt(args[0]));
    socket.open();
    ThriftHiveMetastore.Client client = new ThriftHiveMetastore.Client(new TBinaryProtocol(socket));
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line; (line = in.readLine()) != null; ) {
      JsonNode request = JSON.readTree(line);
      Map<String, Object> reply = new HashMap<>();
      try {
        reply.put("result", plain(call(client, request.get("method").asText(), request.get("values"))));
      } catch (InvocationTargetException failure) {
        reply.put("error", failure.getCause().toString());
      }
      out.println(JSON.writeValueAsString(reply));
    }
  }

  static Object call(Object client, String name, JsonNode values) throws Exception {
    List<Object> arguments = new ArrayList<>();
    for (FieldMetaData field : fields(Class.forName(API + "ThriftHiveMetastore$" + name + "_args")).values()) {
      arguments.add(typed(field.valueMetaData, values.get(field.fieldName)));
    }
    for (Method method : client.getClass().getMethods()) {
      if (method.getName().equals(name)) return method.invoke(client, arguments.toArray());
    }
    throw new NoSuchMethodException(name);
  }

  static Map<TFieldIdEnum, FieldMetaData> fields(Class type) throws Exception {
    return (Map) type.getField("metaDataMap").get(null);
  }

  static Object struct(Class type, JsonNode node) throws Exception {
    TBase struct = (TBase) type.getConstructor().newInstance();
    for (Map.Entry<TFieldIdEnum, FieldMetaData> field : fields(type).entrySet()) {
      JsonNode value = node.get(field.getValue().fieldName);
      if (value != null) struct.setFieldValue(field.getKey(), typed(field.getValue().valueMetaData, value));
    }
    return struct;
  }

  static Object typed(FieldValueMetaData type, JsonNode node) throws Exception {
    if (node == null || node.isNull()) return null;
    if (type instanceof StructMetaData) return struct(((StructMetaData) type).structClass, node);
    if (type instanceof EnumMetaData) return Enum.valueOf((Class) ((EnumMetaData) type).enumClass, node.asText());
    if (type instanceof ListMetaData) {
      List<Object> list = new ArrayList<>();
      for (JsonNode item : node) list.add(typed(((ListMetaData) type).elemMetaData, item));
      return list;
    }
    if (type instanceof MapMetaData) {
      MapMetaData mapType = (MapMetaData) type;
      Map<Object, Object> map = new HashMap<>();
      for (Iterator<String> keys = node.fieldNames(); keys.hasNext(); ) {
        String key = keys.next();
        Object typedKey = mapType.keyMetaData.type == TType.LIST ? typed(mapType.keyMetaData, JSON.readTree(key)) : key;
        map.put(typedKey, typed(mapType.valueMetaData, node.get(key)));
      }
      return map;
    }
    switch (type.type) {
      case TType.BOOL: return node.asBoolean();
      case TType.I16: return (short) node.asInt();
      case TType.I32: return node.asInt();
      case TType.I64: return Long.parseLong(node.asText());
      case TType.DOUBLE: return node.asDouble();
      case TType.STRUCT: return struct(Class.forName(API + type.getTypedefName()), node);
      default: return type.isBinary() ? ByteBuffer.wrap(Base64.getDecoder().decode(node.asText())) : node.asText();
    }
  }

  static Object plain(Object value) throws Exception {
    if (value instanceof TBase) {
      TBase struct = (TBase) value;
      Map<String, Object> map = new HashMap<>();
      for (TFieldIdEnum field : fields(value.getClass()).keySet()) {
        if (struct.isSet(field)) map.put(field.getFieldName(), plain(struct.getFieldValue(field)));
      }
      return map;
    }
    if (value instanceof Collection) {
      List<Object> list = new ArrayList<>();
      for (Object item : (Collection) value) list.add(plain(item));
      return list;
    }
    if (value instanceof Map) {
      Map<String, Object> map = new HashMap<>();
      for (Map.Entry entry : ((Map<?, ?>) value).entrySet()) {
        Object key = entry.getKey();
        map.put(key instanceof String ? (String) key : JSON.writeValueAsString(key), plain(entry.getValue()));
      }
      return map;
    }
    if (value instanceof Long && Math.abs(((Long) value).doubleValue()) >= 0x1p53) return value.toString();
    return value;
  }
}
