package dev.pantograph.runtime.internal.device;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The buffers of one call. Each has a value that came from outside, or storage, or both. The frame
 * <em>owns</em> storage that nothing else can refer to, and only that is ever overwritten, handed
 * on or given back.
 */
public final class Frame {
  private final BufferKinds buffers;
  private final SizeTable table;
  private final Backend.Memory memory;
  private final @Nullable Object[] storage;
  private final @Nullable Datum[] values;
  private final boolean[] owned;

  /** What to do when a buffer is released. */
  private final @Nullable Runnable[] endings;

  /**
   * For each exposed family, storage that it had and may use again in this call, as the turns of a
   * loop do.
   */
  private final @Nullable Object[] recycled;

  private final long[] stamps;
  private long clock;
  private final List<Runnable> lastTasks = new ArrayList<>();

  private boolean hasRecycled;
  private final long[] sizes;
  private List<ValueType> arguments = List.of();
  private int version;
  private @Nullable Object call;

  Frame(BufferKinds buffers, SizeTable table, Backend.Memory memory) {
    this.buffers = buffers;
    this.table = table;
    this.memory = memory;
    int count = buffers.kinds.length;
    storage = new Object[count];
    values = buffers.constants.clone();
    owned = new boolean[count];
    stamps = new long[count];
    endings = new Runnable[count];
    recycled = new Object[count];
    sizes = new long[table.length()];
  }

  public Backend.Memory memory() {
    return memory;
  }

  /** Finds the sizes for arguments of these types, and for one portion of a pipeline. */
  public void resize(List<ValueType> types, int portion) {
    arguments = types;
    table.evaluate(arguments, portion, sizes, 0);
    version++;
  }

  /** Another frame for the same plan. */
  public Frame sibling(Backend.Memory own) {
    return new Frame(buffers, table, own);
  }

  /** Sees some of another frame's buffers, and may write them where that frame would. */
  public void share(Frame other, int[] ids) {
    call = other.call();
    for (int id : ids) {
      put(id, other.provide(id), other.values[id], false);
    }
  }

  public void endSharing(int[] ids) {
    for (int id : ids) {
      put(id, null, null, false);
    }
    endCall();
  }

  /** An object that stands for this call, and for no other. */
  public Object call() {
    call = call != null ? call : new Object();
    return call;
  }

  /** The types for which it found them. */
  public List<ValueType> arguments() {
    return arguments;
  }

  /** It changes whenever the sizes do, and is never 0 during a call. */
  public int version() {
    return version;
  }

  /** The size at a position of the plan's table. */
  public long size(int position) {
    return sizes[position];
  }

  /** Any size in this call, for a message. */
  public long size(Size size) {
    return new Conditions(arguments).sample(size);
  }

  /**
   * By the ids of the buffers. Only those that have been {@link #provide provided} for are certain
   * to be there.
   */
  @SuppressWarnings("NullAway") // Kernels read no other entries.
  public Object[] storage() {
    return storage;
  }

  /** A buffer's storage, which is new if the buffer has no value yet. */
  public Object provide(int id) {
    Object known = storage[id];
    return known != null ? known : supply(id);
  }

  private Object supply(int id) {
    Datum value = values[id];
    Object found = value != null ? memory.storageOf(value) : newStorage(id);
    storage[id] = found;
    owned[id] = value == null;
    return found;
  }

  private Object newStorage(int id) {
    if (needsAllocation(id)) {
      return memory.allocate(dtype(id), length(id));
    }
    Object old = recycled[buffers.families[id]];
    recycled[buffers.families[id]] = null;
    return old != null ? old : memory.borrow(dtype(id), length(id));
  }

  private boolean needsAllocation(int id) {
    return buffers.kinds[id] != BufferKinds.Kind.TEMPORARY
        && recycled[buffers.families[id]] == null;
  }

  private DType dtype(int id) {
    return buffers.buffers.get(id).dtype();
  }

  private int length(int id) {
    return (int) sizes[buffers.sizes[id]];
  }

  /** Null unless a buffer's value came from outside, or has left. */
  public @Nullable Datum value(int id) {
    return values[id];
  }

  /**
   * While it stays the same, so do a buffer's elements. It differs from call to call, except for a
   * constant.
   */
  public long stamp(int id) {
    return buffers.kinds[id] == BufferKinds.Kind.RESIDENT && values[id] == null
        ? ++clock
        : stamps[id];
  }

  public void whenCallEnds(Runnable task) {
    lastTasks.add(task);
  }

  /** Gives a buffer a value, which is never overwritten. */
  public void set(int id, Datum value) {
    if (storage[id] != null || values[id] != null) {
      clear(id);
    }
    values[id] = value;
    stamps[id] = ++clock;
  }

  /** The same for a value that is only lent, until the buffer is released. */
  public void borrow(int id, Datum value, Runnable ending) {
    set(id, value);
    endings[id] = ending;
  }

  /**
   * Gives a buffer a tensor that nothing else refers to, on a device that takes all memory back. A
   * buffer whose shape the plan does not know keeps the value too, which has that shape.
   */
  void take(int id, Datum tensor) {
    clear(id);
    put(id, memory.storageOf(tensor), buffers.buffers.get(id).isRegular() ? null : tensor, true);
  }

  /** Whether nothing else can refer to a buffer's storage. */
  public boolean owns(int id) {
    return owned[id];
  }

  /** Whether a buffer's value is only lent. */
  public boolean borrows(int id) {
    return endings[id] != null;
  }

  /** Turns what a buffer has into something that is only lent, since another now owns it. */
  public void cede(int id, Datum value, Runnable ending) {
    values[id] = value;
    owned[id] = false;
    endings[id] = ending;
  }

  /** Lets the call overwrite a buffer's value. */
  void adopt(int id) {
    provide(id);
    values[id] = null;
    owned[id] = true;
  }

  /**
   * A whole view as a value. Unless it is only to be read, and at once, the frame gives up its
   * storage.
   */
  public Datum read(Reader reader, boolean kept) {
    int id = reader.id();
    Datum value = values[id];
    owned[id] &= !kept;
    if (value != null) {
      return reader.dims() == null || value.type().equals(reader.type(this))
          ? value
          : memory.reshape(value, reader.type(this).shape());
    }
    value = memory.wrap(reader.type(this), requireNonNull(storage[id]));
    if (kept) {
      values[id] = value;
    }
    return value;
  }

  /** The same as a value that shares its memory with nothing. */
  public Datum copy(Reader reader) {
    int id = reader.id();
    return memory.wrap(reader.type(this), memory.duplicate(provide(id), dtype(id), length(id)));
  }

  public List<Datum> read(Reader[] readers, boolean kept) {
    Datum[] data = new Datum[readers.length];
    for (int i = 0; i < data.length; i++) {
      data[i] = read(readers[i], kept);
    }
    return Arrays.asList(data);
  }

  /**
   * How to read a whole view.
   *
   * @param dims where the table has its sizes; null unless it is regular
   */
  @SuppressWarnings("ArrayRecordComponent") // Nothing compares readers.
  public record Reader(int id, ValueType declared, boolean exact, int @Nullable [] dims) {
    public static Reader[] of(List<View> views, SizeTable table) {
      return views.stream()
          .map(
              view ->
                  new Reader(
                      view.buffer().id(),
                      view.type(),
                      view.type().isStatic(),
                      view.buffer().isRegular()
                          ? view.dims().stream().mapToInt(table::positionOf).toArray()
                          : null))
          .toArray(Reader[]::new);
    }

    public TensorType type(Frame frame) {
      if (exact) {
        return (TensorType) declared;
      }
      long[] sizes = new long[requireNonNull(dims).length];
      for (int axis = 0; axis < sizes.length; axis++) {
        sizes[axis] = frame.size(dims[axis]);
      }
      return TensorType.of(((TensorType) declared).dtype(), sizes);
    }
  }

  void release(int id) {
    if (values[id] != null
        ? buffers.constants[id] == null
        : buffers.kinds[id] != BufferKinds.Kind.RESIDENT) {
      clear(id);
    }
  }

  private void clear(int id) {
    Object held = storage[id];
    if (held != null && owned[id]) {
      if (buffers.kinds[id] == BufferKinds.Kind.EXPOSED && !memory.takesAllBack()) {
        recycled[buffers.families[id]] = held;
        hasRecycled = true;
      } else {
        memory.giveBack(dtype(id), held);
      }
    }
    put(id, null, null, false);
    Runnable ending = endings[id];
    if (ending != null) {
      endings[id] = null;
      ending.run();
    }
  }

  private void put(int id, @Nullable Object newStorage, @Nullable Datum value, boolean own) {
    storage[id] = newStorage;
    values[id] = value;
    owned[id] = own;
    stamps[id] = ++clock;
  }

  /**
   * Makes a runner for a move. Storage that is owned cannot be shared, so it is copied if its
   * buffer lives on.
   */
  Runnable mover(Step.Move move) {
    Step.Transfer[] transfers = move.transfers().toArray(Step.Transfer[]::new);
    @Nullable Object[] heldStorage = new Object[transfers.length];
    @Nullable Datum[] heldValues = new Datum[transfers.length];
    boolean[] heldOwned = new boolean[transfers.length];
    return () -> {
      for (int i = 0; i < transfers.length; i++) {
        int from = transfers[i].from().id();
        // What was taken along with its value can be handed on, but not copied or overwritten.
        owned[from] &= values[from] == null || (transfers[i].last() && !move.writable());
        boolean copies = owned[from] ? !transfers[i].last() : move.writable();
        heldStorage[i] = copies ? copyOf(from, transfers[i].to().id()) : storage[from];
        heldValues[i] = copies ? null : values[from];
        heldOwned[i] = copies || owned[from];
        if (transfers[i].last()) {
          if (copies) {
            clear(from);
          } else {
            put(from, null, null, false);
          }
        }
      }
      for (int i = 0; i < transfers.length; i++) {
        clear(transfers[i].to().id());
        put(transfers[i].to().id(), heldStorage[i], heldValues[i], heldOwned[i]);
        heldStorage[i] = null;
        heldValues[i] = null;
      }
    };
  }

  private Object copyOf(int from, int to) {
    if (needsAllocation(to)) {
      return memory.duplicate(provide(from), dtype(to), length(to));
    }
    Object copy = newStorage(to);
    memory.copy(provide(from), copy, dtype(to), length(to));
    return copy;
  }

  /** An idle frame must keep no tensor alive. */
  void endCall() {
    call = null;
    if (!lastTasks.isEmpty()) {
      lastTasks.forEach(Runnable::run);
      lastTasks.clear();
    }
    if (hasRecycled) {
      Arrays.fill(recycled, null);
      hasRecycled = false;
    }
    memory.endCall();
  }
}
