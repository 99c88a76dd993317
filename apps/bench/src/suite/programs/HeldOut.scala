// The workloads of held-out.ts on Spark's RDD API.
import scala.jdk.CollectionConverters._

case class Shelf(depot: String, sku: String)
case class Sale(month: String, cents: Int)

object HeldOut {
  import MoreJobs.{mapper, table}
  import Workloads.Partitions

  private val Punctuation = "[!?.]".r

  def shortages(run: Run) =
    table(run, "")
      .map(f => (Shelf(f(0), f(1)), if (f(2) == "in") f(3).toInt else -f(3).toInt))
      .foldByKey(0, Partitions)(_ + _)
      .filter { case (_, stock) => stock < -100 }
      .collect()

  def followers(run: Run) =
    run.sc.textFile(run.data, Partitions)
      .flatMap { line =>
        val words = line.split(" ")
        Array.tabulate(words.length - 1)(i => (s"${words(i)} ${words(i + 1)}", 1))
      }
      .reduceByKey(_ + _, Partitions)
      .map { case (bigram, count) =>
        val Array(first, second) = bigram.split(" ")
        (first, (second, count))
      }
      .reduceByKey((a, b) => if (a._2 > b._2 || (a._2 == b._2 && a._1 < b._1)) a else b, Partitions)
      .collect()

  def revenue(run: Run) = {
    val categories = table(run, "products").map(f => (f(0), f(1)))
    run.sc.textFile(s"${run.data}/orders", Partitions)
      .flatMap { line =>
        val order = mapper.readTree(line)
        val month = order.get("month").asText
        order.get("items").elements.asScala.map(item => (item.get("sku").asText, Sale(month, item.get("cents").asInt)))
      }
      .join(categories, Partitions)
      .map { case (_, (sale, category)) => ((category, sale.month), sale.cents.toLong) }
      .reduceByKey(_ + _, Partitions)
      .collect()
  }

  def reposts(run: Run) = {
    table(run, "")
      .map(f => (Punctuation.replaceAllIn(f(1).toLowerCase, ""), f(0).toInt))
      .reduceByKey((a, b) => math.min(a, b), Partitions)
      .sortBy(_._2, true, Partitions)
      .map { case (text, id) => s"$id,$text" }
      .saveAsTextFile(run.out)
    Array.empty[String]
  }

  val byName = Map[String, Run => Array[_]](
    "shortages" -> shortages, "followers" -> followers, "revenue" -> revenue, "reposts" -> reposts)
}
