package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import java.util.List;

/**
 * Concatenation and padding. Each part is a copy into its place, so whatever computes the part
 * fuses with that, and writes there directly.
 */
record Joins(Tasks tasks) {
  View concat(int axis, List<View> parts, List<Size> dims) {
    Buffer output = tasks.buffer(parts.get(0).dtype(), dims);
    Size begin = Size.ZERO;
    for (View part : parts) {
      Size length = part.dims().get(axis);
      place(part, output, Layout.dense(dims).stepped(axis, begin, 1, length));
      begin = begin.plus(length);
    }
    return View.whole(output);
  }

  /** Peels the border off one axis after another. */
  View pad(View x, View fill, List<Size> before, List<Size> dims) {
    if (dims.equals(x.dims())) {
      return x;
    }
    Buffer output = tasks.buffer(x.dtype(), dims);
    Layout rest = Layout.dense(dims);
    for (int axis = 0; axis < dims.size(); axis++) {
      Size length = x.dims().get(axis);
      Size end = before.get(axis).plus(length);
      Layout low = rest.stepped(axis, Size.ZERO, 1, before.get(axis));
      Layout high = rest.stepped(axis, end, 1, dims.get(axis).minus(end));
      for (Layout border :
          low.dims().equals(high.dims())
              ? List.of(low.inserting(0, Size.of(2), high.offset().minus(low.offset())))
              : List.of(low, high)) {
        place(fill.broadcastTo(border.dims()), output, border);
      }
      rest = rest.stepped(axis, before.get(axis), 1, length);
    }
    place(x, output, rest);
    return View.whole(output);
  }

  private void place(View part, Buffer output, Layout where) {
    if (!part.dims().contains(Size.ZERO)) {
      tasks.place(part, output, where);
    }
  }
}
