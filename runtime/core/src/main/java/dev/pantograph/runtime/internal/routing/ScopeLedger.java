package dev.pantograph.runtime.internal.routing;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.tracing.internal.dispatch.Lifetime;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.ScopedHandle;
import dev.pantograph.tracing.internal.dispatch.ScopedValue;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One call's dealings with tensor scopes: the values that it borrows, and the results that it
 * leaves to its thread's scope.
 */
final class ScopeLedger {
  private record Loan(ScopedValue lender, Datum value) {}

  private final Router router;
  private final @Nullable Lifetime lifetime = Scope.current().lifetime();
  private final List<Loan> loans = new ArrayList<>();

  ScopeLedger(Router router) {
    this.router = router;
  }

  /** Whether there is a scope to own results. */
  boolean isInScope() {
    return lifetime != null;
  }

  Datum borrow(ScopedValue scoped) {
    Datum value = scoped.borrow();
    loans.add(new Loan(scoped, value));
    return value;
  }

  /** Leaves a result to the scope, which may give its memory to {@code recycler}. */
  TensorHandle own(Device device, Datum result, Consumer<Datum> recycler) {
    ScopedValue value = requireNonNull(lifetime).own(result, recycler);
    // A later result may have the same memory.
    borrow(value);
    return device.isHost()
        ? new ScopedHandle(value, device.name())
        : new ScopedDeviceHandle(router, device, value);
  }

  /** Ends every loan. {@code isKept} says whether something still refers to a value's memory. */
  void giveBack(Predicate<Datum> isKept) {
    for (Loan loan : loans) {
      loan.lender().giveBack(isKept.test(loan.value()));
    }
  }
}
