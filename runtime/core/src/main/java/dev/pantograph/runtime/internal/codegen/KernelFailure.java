package dev.pantograph.runtime.internal.codegen;

/** How generated code reports a {@link Stmt.Fail}. Whoever launched it knows what that means. */
public final class KernelFailure extends RuntimeException {
  private static final long serialVersionUID = 1;
  public final int site;
  public final long detail;

  KernelFailure(int site, long detail) {
    super(null, null, false, false);
    this.site = site;
    this.detail = detail;
  }
}
