; llc 22 changes each function in a way that is right only under an assumption of docs/soundness-mir.md.

; Commuting makes another register the old value of the agnostic tail, which the merge reads.
define <vscale x 2 x i32> @agnostic_lanes(<vscale x 2 x i32> %f, <vscale x 2 x i32> %a, <vscale x 2 x i32> %b, <vscale x 2 x i1> %m) {
  %sum = call <vscale x 2 x i32> @llvm.riscv.vmadd(<vscale x 2 x i32> %a, <vscale x 2 x i32> %b, <vscale x 2 x i32> %f, i64 2, i64 1)
  %r = call <vscale x 2 x i32> @llvm.riscv.vmerge(<vscale x 2 x i32> %f, <vscale x 2 x i32> %f, <vscale x 2 x i32> %sum, <vscale x 2 x i1> %m, i64 4)
  ret <vscale x 2 x i32> %r
}

; An AVL of 4 is taken to give no more lanes than one of 5.
define <vscale x 2 x i32> @least_vl(<vscale x 2 x i32> %f, <vscale x 2 x i32> %a, <vscale x 2 x i32> %b, <vscale x 2 x i1> %m) {
  %sum = call <vscale x 2 x i32> @llvm.riscv.vadd(<vscale x 2 x i32> %f, <vscale x 2 x i32> %a, <vscale x 2 x i32> %b, i64 4)
  %r = call <vscale x 2 x i32> @llvm.riscv.vmerge(<vscale x 2 x i32> %f, <vscale x 2 x i32> %f, <vscale x 2 x i32> %sum, <vscale x 2 x i1> %m, i64 5)
  ret <vscale x 2 x i32> %r
}

; The fold changes the half of the register that the return type does not reach.
define <vscale x 1 x i32> @return_type(<vscale x 1 x i32> %f, <vscale x 2 x i32> %a, <vscale x 2 x i32> %b, i64 %n, <vscale x 1 x i1> %m) {
  %sum = call <vscale x 2 x i32> @llvm.riscv.vadd(<vscale x 2 x i32> poison, <vscale x 2 x i32> %a, <vscale x 2 x i32> %b, i64 %n)
  %half = call <vscale x 1 x i32> @llvm.vector.extract(<vscale x 2 x i32> %sum, i64 0)
  %r = call <vscale x 1 x i32> @llvm.riscv.vmerge(<vscale x 1 x i32> %f, <vscale x 1 x i32> %f, <vscale x 1 x i32> %half, <vscale x 1 x i1> %m, i64 %n)
  ret <vscale x 1 x i32> %r
}

; Lanes that the mask turns off no longer raise their exceptions.
define <vscale x 2 x float> @nofpexcept(<vscale x 2 x float> %f, <vscale x 2 x float> %a, <vscale x 2 x float> %b, <vscale x 2 x i1> %m) {
  %quotient = call <vscale x 2 x float> @llvm.riscv.vfdiv(<vscale x 2 x float> poison, <vscale x 2 x float> %a, <vscale x 2 x float> %b, i64 0, i64 2)
  %r = call <vscale x 2 x float> @llvm.riscv.vmerge(<vscale x 2 x float> %f, <vscale x 2 x float> %f, <vscale x 2 x float> %quotient, <vscale x 2 x i1> %m, i64 2)
  ret <vscale x 2 x float> %r
}
