import java.io.File;
import java.util.List;
import java.util.stream.Collectors;
import org.graalvm.visualvm.lib.jfluid.heap.*;

/**
 * Prints what VisualVM's heap library finds in a dump: each class with its count and bytes, and for
 * each class that has few instances, their values and their paths to a root.
 */
public class ReadDump {
    static String name(Instance object) {
        if (object == null)
            return "null";
        JavaClass asClass = object.getJavaClass().getHeap().getJavaClassByID(object.getInstanceId());
        if (asClass != null)
            return "class " + asClass.getName();
        Object id = object.getValueOfField("id");
        return object.getJavaClass().getName() + (id == null ? "" : "#" + id);
    }

    static String show(List<FieldValue> fields) {
        return fields.stream()
            .map(field -> field.getField().getName() + "="
                + (field instanceof ObjectFieldValue
                    ? name(((ObjectFieldValue) field).getInstance()) : field.getValue()))
            .collect(Collectors.joining(", ", "{", "}"));
    }

    static String contents(Instance object) {
        if (object instanceof ObjectArrayInstance)
            return ((ObjectArrayInstance) object).getValues().stream().limit(8)
                .map(ReadDump::name).collect(Collectors.toList()).toString();
        if (object instanceof PrimitiveArrayInstance) {
            List<String> values = ((PrimitiveArrayInstance) object).getValues();
            return values.size() + " " + values.subList(0, Math.min(values.size(), 8));
        }
        return show(object.getFieldValues());
    }

    static String path(Instance object) {
        if (object.isGCRoot())
            return "root";
        Instance holder = object.getNearestGCRootPointer();
        return holder == null ? "nothing" : name(holder) + " < " + path(holder);
    }

    public static void main(String[] arguments) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(arguments[0]));
        for (JavaClass cls : heap.getAllClasses()) {
            System.out.printf("class %s: %d of %d bytes %s%n", cls.getName(),
                cls.getInstancesCount(), cls.getAllInstancesSize(), show(cls.getStaticFieldValues()));
            if (cls.getInstancesCount() > 20)
                continue;
            for (Instance object : cls.getInstances())
                System.out.printf("%s %s < %s; retains %d%n", name(object), contents(object),
                    path(object), object.getRetainedSize());
        }
    }
}
