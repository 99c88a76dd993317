# Caches a small RDD, runs one job of many empty tasks inside the JVM, and with "stay" lives until the JVM is ended.
import sys
from pyspark import SparkContext

sc = SparkContext(appName="many-tasks")
sc.setLogLevel("ERROR")
cached = sc._jsc.parallelize(sc._jvm.java.util.Collections.nCopies(4, 1), 4).cache()
cached.count()
tasks = int(sys.argv[1])
sc._jsc.parallelize(sc._jvm.java.util.Collections.nCopies(tasks, 1), tasks).count()
sc._jsc.sc().listenerBus().waitUntilEmpty(600000)
print("UI", sc.uiWebUrl + "/", flush=True)
if "stay" in sys.argv:
    sys.stdin.read()
sc.stop()
