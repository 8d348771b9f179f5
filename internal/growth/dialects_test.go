package growth

import "github.com/assay-tv/assay"

func dialects() []dialect { return []dialect{llvmDialect(), silDialect(), mirDialect()} }

// Each piece takes %v from the piece before.
func llvmDialect() dialect {
	return dialect{
		language: assay.LLVM,
		passes:   []string{"infer-captures", "escape-dse"},
		prelude: `target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
declare i32 @step(ptr, i32)
declare void @fill(ptr captures(none))
`,
		open: `
@count{f} = global i32 0
define i32 @f{f}(ptr %p, ptr %q, i32 %n, i32 %v0) {
entry:
  %slot = alloca i32
  call void @fill(ptr %slot)
  store i32 %n, ptr @count{f}
`,
		callsPrevious: "  call i32 @f{g}(ptr %q, ptr %p, i32 %n, i32 1)\n",
		changes:       [...]string{"mul i32 %x{i}, 8", "shl i32 %x{i}, 3", "shl i32 %x{i}, 2"},
		pieces: map[string]string{
			"straight": `  %from{i} = getelementptr inbounds i32, ptr %p, i64 {i}
  %x{i} = load i32, ptr %from{i}
  %y{i} = {change}
  %z{i} = add nsw i32 %y{i}, %v{p}
  %to{i} = getelementptr inbounds i32, ptr %q, i64 {i}
  store i32 %z{i}, ptr %to{i}
  store i32 %y{i}, ptr %slot
  %r{i} = call i32 @step(ptr %q, i32 %z{i})
  %s{i} = load i32, ptr %slot
  %v{i} = xor i32 %r{i}, %s{i}
`,
			"branches": `  %from{i} = getelementptr inbounds i32, ptr %p, i64 {7}
  %x{i} = load i32, ptr %from{i}
  %c{i} = icmp slt i32 %x{i}, %v{p}
  br i1 %c{i}, label %then{i}, label %else{i}
then{i}:
  %y{i} = {change}
  store i32 %y{i}, ptr %q
  br label %join{i}
else{i}:
  %r{i} = call i32 @step(ptr %q, i32 %x{i})
  br label %join{i}
join{i}:
  %v{i} = phi i32 [ %y{i}, %then{i} ], [ %r{i}, %else{i} ]
`,
			"loops": `  br label %before{i}
before{i}:
  br label %loop{i}
loop{i}:
  %k{i} = phi i32 [ 0, %before{i} ], [ %next{i}, %loop{i} ]
  %sum{i} = phi i32 [ %v{p}, %before{i} ], [ %v{i}, %loop{i} ]
  %at{i} = getelementptr inbounds i32, ptr %p, i32 %k{i}
  %x{i} = load i32, ptr %at{i}
  %y{i} = {change}
  %v{i} = add i32 %sum{i}, %y{i}
  store i32 %v{i}, ptr %at{i}
  %next{i} = add nuw nsw i32 %k{i}, 1
  %more{i} = icmp slt i32 %next{i}, %n
  br i1 %more{i}, label %loop{i}, label %after{i}
after{i}:
`,
		},
		close: "  ret i32 %v{p}\n}\n",
	}
}

// Each piece takes an owned %v from the piece before.
func silDialect() dialect {
	return dialect{
		language: assay.SIL,
		passes: []string{"raise-ownership", "arc-opt", "arc-code-motion", "function-signature-opts", "sil-combine",
			"mandatory-inlining", "compute-side-effects", "raise-ownership,ownership-model-eliminator"},
		prelude: `sil_stage canonical
import Builtin
final class Node {
  @_hasStorage var next: Node { get set }
}
sil @use : $@convention(thin) (@guaranteed Node) -> ()
sil @step : $@convention(thin) (@owned Node) -> @owned Node
sil @test : $@convention(thin) (@guaranteed Node) -> Builtin.Int1
`,
		open: `
sil @f{f} : $@convention(thin) (@guaranteed Node, @owned Node) -> @owned Node {
bb0(%self : $Node, %first : $Node):
  %use = function_ref @use : $@convention(thin) (@guaranteed Node) -> ()
  %step = function_ref @step : $@convention(thin) (@owned Node) -> @owned Node
  %test = function_ref @test : $@convention(thin) (@guaranteed Node) -> Builtin.Int1
  %v0 = apply %step(%first) : $@convention(thin) (@owned Node) -> @owned Node
`,
		callsPrevious: `  %previous = function_ref @f{g} : $@convention(thin) (@guaranteed Node, @owned Node) -> @owned Node
  strong_retain %v0
  %other = apply %previous(%self, %v0) : $@convention(thin) (@guaranteed Node, @owned Node) -> @owned Node
  strong_release %other
`,
		changes: [...]string{
			"strong_retain %self\n  %u{i} = apply %use(%self) : $@convention(thin) (@guaranteed Node) -> ()\n  strong_release %self",
			"%u{i} = apply %use(%self) : $@convention(thin) (@guaranteed Node) -> ()",
			"%u{i} = apply %use(%self) : $@convention(thin) (@guaranteed Node) -> ()\n  strong_release %self",
		},
		pieces: map[string]string{
			"straight": `  %field{i} = ref_element_addr %self, #Node.next
  %x{i} = load %field{i}
  strong_retain %x{i}
  {change}
  %v{i} = apply %step(%x{i}) : $@convention(thin) (@owned Node) -> @owned Node
  %old{i} = load %field{i}
  store %v{p} to %field{i}
  strong_release %old{i}
`,
			"branches": `  %c{i} = apply %test(%v{p}) : $@convention(thin) (@guaranteed Node) -> Builtin.Int1
  cond_br %c{i}, then{i}, else{i}
then{i}:
  {change}
  br join{i}(%v{p})
else{i}:
  %r{i} = apply %step(%v{p}) : $@convention(thin) (@owned Node) -> @owned Node
  br join{i}(%r{i})
join{i}(%v{i} : $Node):
`,
			"loops": `  br loop{i}(%v{p})
loop{i}(%x{i} : $Node):
  {change}
  %v{i} = apply %step(%x{i}) : $@convention(thin) (@owned Node) -> @owned Node
  %more{i} = apply %test(%v{i}) : $@convention(thin) (@guaranteed Node) -> Builtin.Int1
  cond_br %more{i}, again{i}, after{i}
again{i}:
  br loop{i}(%v{i})
after{i}:
`,
		},
		close: "  return %v{p}\n}\n",
	}
}

// Each piece takes a vector in register 0 and a pointer in register 1 from the piece
// before. Its blocks are {b1} to {b3}.
func mirDialect() dialect {
	const load = "    %{r2}:vrnov0 = PseudoVLE32_V_M1 $noreg, %{q1}, %0, 5 /* e32 */, 0 /* tu, mu */ :: (load unknown-size)\n"
	return dialect{
		language:  assay.MIR,
		passes:    []string{"fold-masks", "sext-w"},
		registers: 10,
		open: `---
name: f{f}
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $x10, $x11, $x12, $v0, $v8
    %0:gprnox0 = COPY $x10
    %1:gpr = COPY $x12
    %2:vmv0 = COPY $v0
    %{r0}:vrnov0 = COPY $v8
    %{r1}:gpr = COPY $x11
`,
		changes: [...]string{
			"%{r3}:vrnov0 = PseudoVADD_VV_M1 $noreg, %{r2}, %{q0}, %0, 5 /* e32 */, 0 /* tu, mu */\n" +
				"    %{r4}:vrnov0 = PseudoVMERGE_VVM_M1 %{r2}, %{r2}, %{r3}, %2, %0, 5 /* e32 */",
			"%{r4}:vrnov0 = PseudoVADD_VV_M1_MASK %{r2}, %{r2}, %{q0}, %2, %0, 5 /* e32 */, 0 /* tu, mu */",
			"%{r4}:vrnov0 = PseudoVADD_VV_M1_MASK %{q0}, %{r2}, %{q0}, %2, %0, 5 /* e32 */, 0 /* tu, mu */",
		},
		pieces: map[string]string{
			"straight": load + `    {change}
    %{r0}:vrnov0 = PseudoVXOR_VV_M1 $noreg, %{r4}, %{q0}, %0, 5 /* e32 */, 0 /* tu, mu */
    PseudoVSE32_V_M1 %{r0}, %{q1}, %0, 5 /* e32 */ :: (store unknown-size)
    %{r5}:gpr = LW %{q1}, 0 :: (load (s32))
    %{r6}:gpr = ADDIW %{r5}, 0
    %{r7}:gpr = SLLI %{r6}, 2
    SD %{r7}, %1, {7} :: (store (s64))
    %{r1}:gpr = ADDI %{q1}, 64
`,
			"branches": load + `    %{r5}:gpr = LW %{q1}, 0 :: (load (s32))
    %{r6}:gpr = ADDIW %{r5}, 0
    BLT %{r6}, %1, %bb.{b2}
  bb.{b1}:
    {change}
    PseudoVSE32_V_M1 %{r4}, %{q1}, %0, 5 /* e32 */ :: (store unknown-size)
    PseudoBR %bb.{b3}
  bb.{b2}:
    SW %{r6}, %1, 0 :: (store (s32))
  bb.{b3}:
    %{r0}:vrnov0 = PHI %{r4}, %bb.{b1}, %{r2}, %bb.{b2}
    %{r1}:gpr = ADDI %{q1}, 64
`,
			"loops": `  bb.{b1}:
    %{r5}:gpr = LW %{q1}, 0 :: (load (s32))
  bb.{b2}:
    %{r6}:gpr = PHI %{q1}, %bb.{b1}, %{r1}, %bb.{b2}
    %{r2}:vrnov0 = PseudoVLE32_V_M1 $noreg, %{r6}, %0, 5 /* e32 */, 0 /* tu, mu */ :: (load unknown-size)
    {change}
    PseudoVSE32_V_M1 %{r4}, %{r6}, %0, 5 /* e32 */ :: (store unknown-size)
    %{r7}:gpr = ADDIW %{r5}, 0
    %{r1}:gpr = ADD %{r6}, %{r7}
    BLTU %{r1}, %1, %bb.{b2}
  bb.{b3}:
    %{r0}:vrnov0 = COPY %{r2}
`,
		},
		close: "    $v8 = COPY %{q0}\n    PseudoRET implicit $v8\n...\n",
	}
}
