; What LLVM 14 has and later releases dropped.
%node = type { %node*, [4 x i8], void (%node*)* }

@head = global %node { %node* @head, [4 x i8] c"abc\00", void (%node*)* @visit }
@table = constant { [2 x i8*] } zeroinitializer
@slot = global i8** getelementptr inbounds ({ [2 x i8*] }, { [2 x i8*] }* @table, i32 0, inrange i32 0, i32 1)
@far = addrspace(3) global i16 0
@bytes = alias i8, bitcast (%node* @head to i8*)
@folded = global i64 select (i1 icmp ult (i8* @bytes, i8* inttoptr (i64 9 to i8*)), i64 udiv exact (i64 ptrtoint (%node* @head to i64), i64 2), i64 zext (i8 ptrtoint (i16 addrspace(3)* @far to i8) to i64))
@real = global float fadd (float bitcast (i32 ptrtoint (%node* @head to i32) to float), float 1.0)

declare void @llvm.memset.p0i8.i64(i8* nocapture writeonly, i8, i64, i1 immarg) argmemonly nounwind
declare void @llvm.lifetime.start.p0i8(i64, i8* nocapture)
declare i32 @llvm.read_register.i32(metadata)
declare x86_mmx @old_vector(x86_mmx) inaccessiblememonly readonly

define void @visit(%node* nocapture %n) uwtable {
  %local = alloca %node
  %text = getelementptr %node, %node* %local, i64 0, i32 1, i64 2
  call void @llvm.lifetime.start.p0i8(i64 1, i8* %text)
  call void @llvm.memset.p0i8.i64(i8* %text, i8 0, i64 1, i1 false)
  %both = getelementptr %node, %node* %n, <2 x i64> <i64 0, i64 1>, i32 0
  %link = extractelement <2 x %node**> %both, i32 0
  %swap = cmpxchg %node** %link, %node* %local, %node* @head seq_cst seq_cst
  %next = extractvalue { %node*, i1 } %swap, 0
  %same = icmp eq %node* %local, %next
  %pick = select i1 %same, %node* %local, %node* null
  %at = getelementptr %node, %node* %pick, i64 0, i32 2
  %f = load void (%node*)*, void (%node*)** %at
  call void %f(%node* %next)
  store i16 1, i16 addrspace(3)* @far
  %sp = call i32 @llvm.read_register.i32(metadata !0)
  ret void
}

define void (%node*)* @visitor() readnone {
  %f = call void (%node*)* @visitor()
  ret void (%node*)* @visit
}

!0 = !{!"sp"}
