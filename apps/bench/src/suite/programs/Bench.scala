// The workloads of jobs.ts on Spark's RDD API, with the same algorithms and partition counts.
import java.nio.file.{Files, Paths}

import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.databind.ObjectMapper
import org.apache.spark.{SparkConf, SparkContext}

case class Run(sc: SparkContext, data: String, out: String, scale: Double)

object Workloads {
  val Partitions = 8
  val Iterations = 10
  private val mapper = new ObjectMapper()

  def wordcount(run: Run) =
    run.sc.textFile(run.data, Partitions)
      .flatMap(_.split(" "))
      .map(word => (word, 1))
      .reduceByKey(_ + _, Partitions)
      .collect()

  def logs(run: Run) =
    run.sc.textFile(run.data, Partitions)
      .map(line => mapper.readTree(line))
      .filter(e => e.get("method").asText == "GET" && !e.get("client").get("bot").asBoolean)
      .map(e => ((e.get("path").asText, e.get("status").asInt), (1L, e.get("bytes").asLong)))
      .reduceByKey((a, b) => (a._1 + b._1, a._2 + b._2), Partitions)
      .collect()

  def sort(run: Run) = {
    run.sc.textFile(run.data, Partitions)
      .map(line => (line.substring(0, 10), line.substring(10)))
      .sortByKey(true, Partitions)
      .map { case (key, rest) => key + rest }
      .saveAsTextFile(run.out)
    Array.empty[String]
  }

  def join(run: Run) = {
    val customers = run.sc.textFile(s"${run.data}/customers", Partitions)
      .map(_.split(","))
      .map(f => (f(0).toInt, f(2)))
    val orders = run.sc.textFile(s"${run.data}/orders", Partitions)
      .map(_.split(","))
      .map(f => (f(1).toInt, f(2).toLong))
    orders.join(customers, Partitions)
      .map { case (_, (cents, region)) => (region, (1L, cents)) }
      .reduceByKey((a, b) => (a._1 + b._1, a._2 + b._2), Partitions)
      .collect()
  }

  def groupby(run: Run) =
    run.sc.textFile(run.data, Partitions)
      .map(_.split(","))
      .map(f => (f(0), f(1).toInt))
      .groupByKey(Partitions)
      .mapValues(readings => readings.toArray.sorted.apply(readings.size / 2))
      .collect()

  def distinct(run: Run) =
    Array(run.sc.textFile(run.data, Partitions).distinct(Partitions).count())

  def pagerank(run: Run) = {
    val links = run.sc.textFile(run.data, Partitions)
      .map(_.split(" "))
      .map(f => (f(0).toInt, f(1).toInt))
      .groupByKey(Partitions)
      .cache()
    var ranks = links.mapValues(_ => 1.0)
    for (_ <- 0 until Iterations) {
      ranks = links.join(ranks, Partitions)
        .flatMap { case (_, (targets, rank)) => targets.map(target => (target, rank / targets.size)) }
        .reduceByKey(_ + _, Partitions)
        .mapValues(sum => 0.15 + 0.85 * sum)
    }
    val result = ranks.collect()
    links.unpersist()
    result
  }

  def closest(point: Array[Double], centres: Array[Array[Double]]): Int = {
    var best = 0
    var bestDistance = Double.PositiveInfinity
    var c = 0
    while (c < centres.length) {
      var distance = 0.0
      var d = 0
      while (d < point.length) {
        val delta = point(d) - centres(c)(d)
        distance += delta * delta
        d += 1
      }
      if (distance < bestDistance) {
        best = c
        bestDistance = distance
      }
      c += 1
    }
    best
  }

  def kmeans(run: Run) = {
    def read(path: String) = run.sc.textFile(path, Partitions).map(_.split(" ").map(_.toDouble))
    val points = read(run.data).cache()
    var centres = read(s"${run.data}/part-00000").take(16) // the order of a folder's files is not defined
    for (_ <- 0 until Iterations) {
      val shared = run.sc.broadcast(centres)
      val means = points
        .map(point => (closest(point, shared.value), (point, 1)))
        .reduceByKey((a, b) => (Array.tabulate(a._1.length)(d => a._1(d) + b._1(d)), a._2 + b._2), Partitions)
        .mapValues { case (sum, count) => sum.map(_ / count) }
        .collectAsMap()
      centres = centres.zipWithIndex.map { case (centre, c) => means.getOrElse(c, centre) }
    }
    points.unpersist()
    centres
  }

  def tasks(run: Run) = {
    val count = math.max(1, (10000 * run.scale).toInt)
    Array(run.sc.parallelize(0 until count, count).count())
  }

  def tinyJobs(run: Run) =
    (0 until math.max(1, (200 * run.scale).toInt)).toArray.flatMap { job =>
      run.sc.parallelize(0 until 1000, 4)
        .map(n => (n % 10, n * job))
        .reduceByKey(_ + _, 4)
        .collect()
        .map(row => (job, row))
    }

  val byName = Map[String, Run => Array[_]](
    "wordcount" -> wordcount, "logs" -> logs, "sort" -> sort, "join" -> join, "groupby" -> groupby,
    "distinct" -> distinct, "pagerank" -> pagerank, "kmeans" -> kmeans, "tasks" -> tasks, "tiny-jobs" -> tinyJobs)
}

object Bench {
  def fields(value: Any): Iterator[Any] = value match {
    case items: Array[_] => items.iterator.flatMap(fields)
    case tuple: Product => tuple.productIterator.flatMap(fields)
    case field => Iterator(field)
  }

  def main(args: Array[String]): Unit = {
    val Array(name, data, out, scale, runs) = args
    val sc = new SparkContext(new SparkConf().setAppName(name))
    for (n <- 0 until runs.toInt) {
      val start = System.nanoTime()
      val rows = (Workloads.byName ++ MoreJobs.byName ++ HeldOut.byName)(name)(Run(sc, data, s"$out/$n", scale.toDouble))
      println(s"BENCH ${(System.nanoTime() - start) / 1e9}")
      Files.write(Paths.get(s"$out/$n.tsv"), rows.toSeq.map(fields(_).mkString("\t")).asJava)
    }
    sc.stop()
  }
}
