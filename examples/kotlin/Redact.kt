// Hides the names in each text, with numbered placeholders, and then restores them.
//
//     kotlinc Redact.kt -cp edgebert.jar -include-runtime -d redact.jar
//     java -cp redact.jar:edgebert.jar RedactKt ner.ebert "Ada met Bo in Paris."
import edgebert.EdgeBertException
import edgebert.Model
import kotlin.system.exitProcess

fun main(arguments: Array<String>) {
    if (arguments.size < 2) fail("usage: RedactKt MODEL TEXT...")
    try {
        Model.load(arguments[0]).use { model ->
            val redactor = model.redactor()
            for (text in arguments.drop(1)) {
                model.tag(text).forEach { println("${it.label} ${it.text}") }
                val safe = redactor.redact(text)
                println(safe)
                println(redactor.restore(safe))
            }
        }
    } catch (error: EdgeBertException) {
        fail("error: ${error.message}")
    }
}

fun fail(message: String): Nothing {
    System.err.println(message)
    exitProcess(1)
}
