import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Makes up a text, and counts its words in order, so many times. */
public class Words {
    public static void main(String[] arguments) {
        var random = new Random(1);
        var separator = Pattern.compile("[a-e]+");
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
            var text = new StringBuilder();
            random.ints(100_000, 'a', 'z').forEach(text::appendCodePoint);
            var counts = new TreeMap<String, Integer>();
            separator.splitAsStream(text).forEach(word -> counts.merge(word, 1, Integer::sum));
        }
    }
}
