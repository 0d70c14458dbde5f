package dev.pantograph.compiler.internal.plan;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Layout;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A way to cut some axes into equal portions: along all of the first few, and a factor of the next.
 *
 * @param counts how many portions there are along each of those axes
 */
record Cut(List<Long> counts) {
  /** Null unless the first axes, up to so many of them, have such a cut. */
  static @Nullable Cut of(List<Size> dims, int axes, long portions) {
    List<Long> counts = new ArrayList<>();
    for (long left = portions; left > 1; left /= counts.get(counts.size() - 1)) {
      if (counts.size() == axes) {
        return null;
      }
      long length = dims.get(counts.size()).value();
      if (left % length != 0 && length % left != 0) {
        return null;
      }
      counts.add(Math.min(left, length));
    }
    return new Cut(counts);
  }

  /**
   * What a portion sees of a layout. Only its first axes, so many of them, are among those that are
   * cut.
   */
  Layout apply(Layout layout, int axes) {
    Layout part = layout;
    long later = 1;
    for (int axis = counts.size() - 1; axis >= 0; later *= counts.get(axis--)) {
      if (axis < axes) {
        Size length = layout.dims().get(axis).over(counts.get(axis));
        Size place =
            Size.portion()
                .over(later)
                .minus(Size.portion().over(later * counts.get(axis)).times(counts.get(axis)));
        part =
            part.stepped(axis, counts.get(axis) == 1 ? Size.ZERO : place.times(length), 1, length);
      }
    }
    return part;
  }

  /**
   * What a portion sees of a buffer that holds only its own share; null if it would look at
   * another's.
   */
  @Nullable Layout withinShare(Layout layout, int axes, long share) {
    Layout part = layout;
    long later = 1;
    for (int axis = counts.size() - 1; axis >= 0; later *= counts.get(axis--)) {
      if (counts.get(axis) > 1) {
        Size length = axis < axes ? layout.dims().get(axis).over(counts.get(axis)) : Size.ZERO;
        if (axis >= axes || !layout.stride(axis).times(length).is(later * share)) {
          return null;
        }
        part = part.stepped(axis, Size.ZERO, 1, length);
      }
    }
    long least = part.offset().value();
    long most = least;
    for (int axis = 0; axis < part.rank(); axis++) {
      long reach = part.stride(axis).value() * (part.dims().get(axis).value() - 1);
      least += Math.min(0, reach);
      most += Math.max(0, reach);
    }
    return least >= 0 && most < share ? part : null;
  }
}
