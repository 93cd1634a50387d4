# Puts a call of naive_access before every access in a file of LLVM IR, and makes setjmp known.
function note(pointer, size, writes) {
  print "  call void @naive_access(ptr " pointer ", i64 " size ", i32 " writes ")"
}
function size_of(type) { return "ptrtoint (ptr getelementptr (" type ", ptr null, i32 1) to i64)" }
function first_type(text) {
  match(text, /^(<[^>]*>|[a-z0-9]+)/)
  return substr(text, 1, RLENGTH)
}
# Splits at the commas that stand in no brackets.
function split_operands(text, operands,    at, letter, depth, count) {
  delete operands
  count = 1
  for (at = 1; at <= length(text); at++) {
    letter = substr(text, at, 1)
    if (letter ~ /[(<[{]/) depth++
    if (letter ~ /[])>}]/ && --depth < 0) break
    if (letter == "," && depth == 0) { count++; at++ } else operands[count] = operands[count] letter
  }
}
function value_of(operand) {
  sub(/ (monotonic|acquire|release|acq_rel|seq_cst)$/, "", operand)
  sub(/^(ptr|i64) /, "", operand)
  while (sub(/^(noundef|nonnull|align [0-9]+|dereferenceable\([0-9]+\)) /, "", operand)) continue
  return operand
}
function after(pattern) {
  match($0, pattern)
  split_operands(substr($0, RSTART + RLENGTH), operands)
}

/^  %[^ ]+ = load / {
  after(" = load (atomic )?(volatile )?")
  note(value_of(operands[2]), size_of(operands[1]), 0)
}
/^  store / {
  after("store (atomic )?(volatile )?")
  note(value_of(operands[2]), size_of(first_type(operands[1])), 1)
}
/^  %[^ ]+ = (atomicrmw|cmpxchg) / {
  after(" = (atomicrmw [a-z]+|cmpxchg( weak)?) ")
  for (writes = 0; writes < 2; writes++) note(value_of(operands[1]), size_of(first_type(operands[2])), writes)
}
/^  .*call void @llvm\.mem(cpy|move|set)\./ {
  after("@llvm[^(]*\\(")
  note(value_of(operands[1]), value_of(operands[3]), 1)
  if ($0 !~ /memset/) note(value_of(operands[2]), value_of(operands[3]), 0)
}
/^  %[^ ]+ = .*call i32 @_?setjmp\(/ {
  print "  %depth." ++jumps " = call i32 @naive_depth()\n" $0
  print "  call void @naive_unwind(i32 %depth." jumps ")"
  next
}
{ print }
END { print "declare void @naive_access(ptr, i64, i32)\ndeclare i32 @naive_depth()\ndeclare void @naive_unwind(i32)" }
