import java.util.Map;
import org.tensorflow.EagerSession;
import org.tensorflow.Graph;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.Session;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.op.Ops;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TString;

/** Serves the SavedModel named by its argument, trains in a graph, and runs eager ops. */
public class Client {
  public static void main(String[] arguments) {
    try (SavedModelBundle model = SavedModelBundle.load(arguments[0], "serve");
        TString words = TString.vectorOf("green", "red")) {
      var rows = model.function("serving_default").call(Map.of("words", words)).get(0);
      System.out.println(((TFloat32) rows).getFloat(0, 0));
    }

    try (Graph graph = new Graph()) {
      Ops tf = Ops.create(graph);
      var noise = tf.random.randomUniform(tf.constant(new int[] {3}), TFloat32.class);
      var total = tf.variable(Shape.of(3), TFloat32.class);
      var start = tf.assign(total, noise);
      var step = tf.assignAdd(total, noise);
      try (Session session = new Session(graph)) {
        session.run(start);
        for (int i = 0; i < 3; ++i) {
          System.out.println(((TFloat32) session.runner().fetch(step).run().get(0)).getFloat(0));
        }
      }
    }

    try (EagerSession session = EagerSession.create()) {
      Ops tf = Ops.create(session);
      var variable = tf.varHandleOp(TFloat32.class, Shape.of(2));
      var noise = tf.random.randomUniform(tf.constant(new int[] {2}), TFloat32.class);
      tf.assignVariableOp(variable, noise);
      tf.assignAddVariableOp(variable, noise);
      System.out.println(tf.readVariableOp(variable, TFloat32.class).asTensor().getFloat(1));
    }
  }
}
