package dev.pantograph.runtime.internal.device;

import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.graph.DeviceName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.stream.Stream;

/**
 * Notes when each kernel of some devices runs. While none is open, a call pays one volatile read
 * for it.
 */
public final class Recorder implements AutoCloseable {
  /** Past this many, runs still count toward the totals, but are not kept one by one. */
  public static final int MAX_RUNS = 200_000;

  private static volatile List<Recorder> open = List.of();

  /** One run of a kernel. {@code start} counts from the opening. */
  public record Run(Total kernel, String thread, long start, long nanos) {}

  /** All the runs of one kernel. */
  public static final class Total {
    public final DeviceName device;
    public final Group group;
    public long calls;
    public long nanos;

    private Total(DeviceName device, Group group) {
      this.device = device;
      this.group = group;
    }
  }

  private final List<Device> devices;
  private final long opened = System.nanoTime();
  private final IdentityHashMap<Group, Total> totals = new IdentityHashMap<>();
  private final List<Run> runs = new ArrayList<>();

  private Recorder(List<Device> devices) {
    this.devices = devices;
  }

  /** The list may grow meanwhile. */
  public static synchronized Recorder open(List<Device> devices) {
    Recorder recorder = new Recorder(devices);
    open = Stream.concat(open.stream(), Stream.of(recorder)).toList();
    return recorder;
  }

  public static boolean isOn() {
    return !open.isEmpty();
  }

  /** Runs a group's step. */
  public static void time(Device device, Group group, Runnable step) {
    long start = System.nanoTime();
    step.run();
    device.finish();
    long end = System.nanoTime();
    for (Recorder recorder : open) {
      if (recorder.devices.contains(device)) {
        recorder.add(device, group, start, end);
      }
    }
  }

  private synchronized void add(Device device, Group group, long start, long end) {
    Total total = totals.computeIfAbsent(group, key -> new Total(device.name(), group));
    total.calls++;
    total.nanos += end - start;
    if (runs.size() < MAX_RUNS) {
      runs.add(
          new Run(
              total, Thread.currentThread().getName(), Math.max(0, start - opened), end - start));
    }
  }

  /** The slowest first. */
  public synchronized List<Total> totals() {
    return totals.values().stream()
        .sorted(Comparator.comparingLong(total -> -total.nanos))
        .toList();
  }

  public synchronized List<Run> runs() {
    return List.copyOf(runs);
  }

  @Override
  public void close() {
    synchronized (Recorder.class) {
      open = open.stream().filter(other -> other != this).toList();
    }
  }
}
