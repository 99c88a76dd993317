// The workloads of more-jobs.ts on Spark's RDD API.
import com.fasterxml.jackson.databind.ObjectMapper
import org.apache.spark.HashPartitioner
import scala.jdk.CollectionConverters._

case class Click(user: String, at: Int, page: String)
case class Invoice(cents: Int, branch: String)
case class Article(maker: String, price: Int)
case class Address(country: String, city: String)
case class Account(id: String, version: Int, deleted: Boolean, address: Address, plans: Array[String])
case class Visit(user: String, isEarly: Boolean)
case class Score(player: String, points: Int)

class Spread(var count: Long = 0, var sum: Double = 0, var squares: Double = 0) extends Serializable {
  def add(value: Double) = merge(new Spread(1, value, value * value))

  def merge(other: Spread) = {
    count += other.count
    sum += other.sum
    squares += other.squares
    this
  }

  def isOutlier(value: Double) = {
    val mean = sum / count
    (value - mean) * (value - mean) > 9 * (squares / count - mean * mean)
  }
}

object MoreJobs {
  import Workloads.Partitions

  val SessionGapSeconds = 1800
  val Rounds = 5
  private val Request = """^\S+ - (\S+) \[(\d+)/\w+/\d+\] "\w+ \S+" (\d+)$""".r
  val mapper = new ObjectMapper()

  def table(run: Run, name: String) = run.sc.textFile(s"${run.data}/$name", Partitions).map(_.split(","))

  def index(run: Run) =
    run.sc.textFile(run.data, Partitions)
      .flatMap { line =>
        val Array(id, text) = line.split("\t")
        val document = id.toInt
        text.split(" ").distinct.map(word => (word, document))
      }
      .groupByKey(Partitions)
      .mapValues(documents => (documents.size, documents.min))
      .collect()

  def sessions(run: Run) =
    run.sc.textFile(run.data, Partitions)
      .map(line => mapper.readTree(line))
      .map(e => Click(e.get("user").asText, e.get("at").asInt, e.get("page").asText))
      .keyBy(_.user)
      .groupByKey(Partitions)
      .flatMap { case (_, unordered) =>
        val clicks = unordered.toArray.sortWith((a, b) => a.at < b.at || (a.at == b.at && a.page < b.page))
        clicks.indices.filter(i => i == 0 || clicks(i).at - clicks(i - 1).at > SessionGapSeconds).map(clicks)
      }
      .map(landing => (landing.page, 1))
      .reduceByKey(_ + _, Partitions)
      .collect()

  def reconcile(run: Run) = {
    val invoices = table(run, "invoices").map(f => (f(0), Invoice(f(1).toInt, f(2))))
    val payments = table(run, "payments").map(f => (f(0), f(1).toInt))
    invoices.cogroup(payments, Partitions)
      .map { case (_, (billed, paid)) =>
        val invoice = billed.headOption
        val owed = invoice.fold(0)(_.cents) - paid.sum
        ((invoice.fold("none")(_.branch), owed.sign), owed)
      }
      .aggregateByKey((0L, 0L), Partitions)((t, owed) => (t._1 + 1, t._2 + owed), (a, b) => (a._1 + b._1, a._2 + b._2))
      .collect()
  }

  def ranking(run: Run) = {
    val products = table(run, "products").map(f => (f(0), Article(f(1), f(2).toInt)))
    val catalogue = run.sc.broadcast(products.collectAsMap())
    val best = table(run, "sales")
      .map { f =>
        val article = catalogue.value(f(0))
        ((article.maker, f(1).toInt), article.price.toLong * f(2).toInt)
      }
      .reduceByKey(_ + _, Partitions)
      .sortBy({ case ((maker, day), revenue) => (-revenue, maker, day) }, true, Partitions)
      .zipWithIndex()
      .filter { case (_, place) => place % 100 == 0 }
      .collect()
    catalogue.destroy()
    best
  }

  def triangles(run: Run) = {
    val edges = table(run, "").map(f => (f(0).toInt, f(1).toInt)).distinct(Partitions).cache()
    val wedges = edges.groupByKey(Partitions)
      .flatMap { case (corner, ends) => ends.flatMap(a => ends.filter(b => a < b).map(b => ((a, b), corner))) }
    val counts = wedges.join(edges.map(edge => (edge, true)), Partitions)
      .map { case (_, (corner, _)) => (corner % 1000, 1) }
      .reduceByKey(_ + _, Partitions)
      .collect()
    edges.unpersist()
    counts
  }

  def baskets(run: Run) =
    table(run, "")
      .flatMap { basket =>
        val items = basket.distinct.sorted
        items.indices.flatMap(i => items.drop(i + 1).map(b => ((items(i), b), 1)))
      }
      .reduceByKey(_ + _, Partitions)
      .map { case ((a, b), count) => (-count, a, b) }
      .takeOrdered(1000)

  def snapshot(run: Run) =
    run.sc.textFile(run.data, Partitions)
      .map { line =>
        val e = mapper.readTree(line)
        val address = Address(e.get("address").get("country").asText, e.get("address").get("city").asText)
        val plans = e.get("plans").elements.asScala.map(_.asText).toArray
        Account(e.get("id").asText, e.get("version").asInt, e.get("deleted").asBoolean, address, plans)
      }
      .keyBy(_.id)
      .reduceByKey((a, b) => if (a.version > b.version) a else b, Partitions)
      .values
      .filter(!_.deleted)
      .flatMap(account => account.plans.map(plan => (s"${account.address.country}/$plan", 1)))
      .reduceByKey(_ + _, Partitions)
      .collect()

  def outliers(run: Run) = {
    val readings = table(run, "").map(f => (f(0), f(2).toDouble)).cache()
    val spreads = readings.aggregateByKey(new Spread(), Partitions)(_.add(_), _.merge(_))
    val byMeter = run.sc.broadcast(spreads.collectAsMap())
    val found = readings.filter { case (meter, value) => byMeter.value(meter).isOutlier(value) }.collect()
    readings.unpersist()
    byMeter.destroy()
    found
  }

  def components(run: Run) = {
    val partitioner = new HashPartitioner(Partitions)
    val links = table(run, "").flatMap(f => Seq((f(0), f(1)), (f(1), f(0)))).partitionBy(partitioner).cache()
    var labels = links.reduceByKey(partitioner, (a, b) => if (a < b) a else b)
    for (_ <- 0 until Rounds)
      labels = links.join(labels).values.union(labels).reduceByKey(partitioner, (a, b) => if (a < b) a else b)
    val sizes = labels.map { case (_, label) => (label, 1) }.reduceByKey(_ + _, Partitions).collect()
    links.unpersist()
    sizes
  }

  def embeddings(run: Run) =
    table(run, "")
      .map(f => (f(0), f(1).split(" ").map(_.toFloat)))
      .reduceByKey((a, b) => Array.tabulate(a.length)(d => a(d) + b(d)), Partitions)
      .mapValues(_.max)
      .collect()

  def churn(run: Run) = {
    val visits = run.sc.textFile(run.data, Partitions)
      .map { case Request(user, day, status) => (user, day, status) }
      .filter(_._3 == "200")
      .map { case (user, day, _) => Visit(user, day.toInt <= 14) }
      .cache()
    def users(early: Boolean) = visits.filter(_.isEarly == early).map(_.user).distinct(Partitions)
    val (early, late) = (users(true), users(false))
    val counts = (early.subtract(late, Partitions).count(), early.intersection(late, Partitions).count())
    visits.unpersist()
    Array(counts)
  }

  private def bestThree(scores: Array[Score]) = scores.sortWith(_.points > _.points).take(3)

  def podiums(run: Run) = {
    val titles = table(run, "levels").map(f => (f(0).toInt, f(1)))
    table(run, "scores")
      .map(f => (f(0).toInt, Score(f(1), f(2).toInt)))
      .aggregateByKey(Array.empty[Score], Partitions)((best, score) => bestThree(best :+ score), (a, b) => bestThree(a ++ b))
      .leftOuterJoin(titles, Partitions)
      .sortByKey(true, Partitions)
      .map { case (level, (best, title)) => s"$level\t${title.getOrElse("untitled")}\t${best.map(_.player).mkString(",")}" }
      .saveAsTextFile(run.out)
    Array.empty[Int]
  }

  val byName = Map[String, Run => Array[_]](
    "index" -> index, "sessions" -> sessions, "reconcile" -> reconcile, "ranking" -> ranking,
    "triangles" -> triangles, "baskets" -> baskets, "snapshot" -> snapshot, "outliers" -> outliers,
    "components" -> components, "embeddings" -> embeddings, "churn" -> churn, "podiums" -> podiums)
}
