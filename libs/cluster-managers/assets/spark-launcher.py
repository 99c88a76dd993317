"""Holds slots of an Apache Spark cluster, and runs one Firesteel executor in each.

Firesteel starts this with spark-submit and speaks JSON lines to it over the Unix socket that the argument names. The
first line has the settings. When the socket closes, the Spark application ends.
"""

import collections
import ctypes
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time

from pyspark import SparkConf, SparkContext, TaskContext

PR_SET_PDEATHSIG = 1


def end_with_parent():
    # Spark ends a cancelled task by killing the Python worker alone.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def run_executor(command, variables):
    """The Spark task. It returns how the executor ended, since a task that raised might be tried again."""
    if TaskContext.get().attemptNumber() > 0:
        return {"type": "lost", "reason": "its Spark executor was taken away"}
    # Spark removes its own folders even if this process is killed.
    scratch = tempfile.mkdtemp(dir=os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None)
    ended = {"type": "exited", "host": socket.gethostname()}
    tail = collections.deque(maxlen=20)

    def copy_output(stream):
        for line in stream:
            tail.append(line[:1000])
            print(line, end="", file=sys.stderr, flush=True)

    try:
        executor = subprocess.Popen(
            command,
            env={**os.environ, **variables, "TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            preexec_fn=end_with_parent,
        )
        copier = threading.Thread(target=copy_output, args=[executor.stdout], daemon=True)
        copier.start()
        code = executor.wait()
        copier.join(1)
        return {**ended, "code": code if code >= 0 else 128 - code, "output": "".join(list(tail))}
    except OSError as error:
        return {**ended, "code": 127, "output": str(error)}
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


class Launcher:
    """Runs one ordinary job for each executor, so that the loss of one leaves the others alone."""

    def __init__(self, spark, link):
        self.spark = spark
        self.link = link
        self.link_lock = threading.Lock()
        self.states = {}

    def send(self, message):
        with self.link_lock:
            self.link.sendall(json.dumps(message).encode() + b"\n")

    def launch(self, executor_id, command, variables):
        self.states[executor_id] = "waiting"
        threading.Thread(target=self.hold_slot, args=[executor_id, command, variables], daemon=True).start()

    def hold_slot(self, executor_id, command, variables):
        self.spark.setJobGroup(executor_id, f"Firesteel executor {executor_id}", interruptOnCancel=True)
        try:
            [end] = self.spark.parallelize([0], 1).map(lambda _: run_executor(command, variables)).collect()
        except Exception as error:
            end = {"type": "lost", "reason": str(getattr(error, "java_exception", error)).split("\nDriver stack")[0]}
        self.send({**end, "executorId": executor_id})
        self.states[executor_id] = "ended"

    def kill(self, executor_id):
        if executor_id in self.states:
            self.states[executor_id] = "killed"

    def has_slot(self, executor_id):
        tracker = self.spark.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(executor_id)))
        stages = filter(None, (tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds))
        return any(stage.numActiveTasks for stage in stages)

    def watch(self):
        reported = set()
        while not self.spark._jsc.sc().isStopped():
            for executor_id, state in list(self.states.items()):
                if state == "ended":
                    del self.states[executor_id]
                    reported.discard(executor_id)
                elif state == "killed":
                    # Repeated, because a job that has not reached the scheduler yet is not cancelled.
                    self.spark.cancelJobGroup(executor_id)
                elif executor_id not in reported and self.has_slot(executor_id):
                    reported.add(executor_id)
                    self.send({"type": "running", "executorId": executor_id})
            time.sleep(0.5)
        self.send({"type": "stopped"})


def main():
    link = socket.socket(socket.AF_UNIX)
    link.connect(sys.argv[1])
    messages = map(json.loads, link.makefile(encoding="utf-8"))
    spark = SparkContext(conf=SparkConf().setAll(next(messages).items()))
    try:
        launcher = Launcher(spark, link)
        launcher.send({"type": "registered", "sparkAppId": spark.applicationId})
        threading.Thread(target=launcher.watch, daemon=True).start()
        for message in messages:
            if message["type"] == "launch":
                launcher.launch(message["executorId"], message["command"], message["variables"])
            else:
                launcher.kill(message["executorId"])
    finally:
        spark.stop()


if __name__ == "__main__":
    main()
