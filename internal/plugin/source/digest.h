// These digests tell, far more cheaply than printing does, whether a pass changed a symbol although it says that it did not.
// They hold addresses, so they serve only within one compilation. What they miss is found when the whole module is next printed.

#include "llvm/ADT/Hashing.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace assay {
using namespace llvm;

class Digest {
public:
  // ofHeader covers all of a symbol but its code. Of that it has the first opcode, which shows that the inliner has emptied it.
  static uint64_t ofHeader(const GlobalValue &symbol) {
    Digest d;
    d.addUser(symbol);
    d.add(symbol.getValueType(), symbol.getLinkage(), symbol.getVisibility(), symbol.getUnnamedAddr(), symbol.isDSOLocal());
    if (auto *object = dyn_cast<GlobalObject>(&symbol)) {
      d.add(object->getComdat(), object->getSection().data());
      d.addAttachments(*object);
    }
    if (auto *variable = dyn_cast<GlobalVariable>(&symbol))
      d.add(variable->isConstant(), encode(variable->getAlign()), variable->getThreadLocalMode());
    if (auto *function = dyn_cast<Function>(&symbol)) {
      bool hasCode = !function->empty() && !function->front().empty();
      d.add(function->getAttributes().getRawPointer(), encode(function->getAlign()), hasCode ? function->front().front().getOpcode() : 0);
    }
    return d.state;
  }

  static uint64_t ofCode(const GlobalValue &symbol) {
    Digest d;
    if (auto *function = dyn_cast<Function>(&symbol))
      for (const BasicBlock &block : *function) {
        d.addValue(block);
        for (const Instruction &in : block)
          d.addInstruction(in);
      }
    return d.state;
  }

private:
  uint64_t state = 1;

  template <typename... Words> void add(Words... words) { ((state = (state ^ state >> 32 ^ uint64_t(words)) * 0x9e3779b97f4a7c15), ...); }

  void addValue(const Value &value) {
    // The data of the subclass is an instruction's alignment, predicate, ordering and so on.
    struct Access : Value {
      using Value::getSubclassDataFromValue;
    };
    add(&value, value.getValueID(), value.getType(), value.getRawSubclassOptionalData(), (value.*&Access::getSubclassDataFromValue)());
    if (value.hasName())
      add(size_t(hash_value(value.getName())));
  }

  void addUser(const User &user) {
    addValue(user);
    for (const Value *operand : user.operands())
      add(operand);
  }

  template <typename Holder> void addAttachments(const Holder &holder) {
    SmallVector<std::pair<unsigned, MDNode *>, 4> attachments;
    holder.getAllMetadata(attachments);
    for (auto [kind, node] : attachments)
      add(kind, node);
  }

  void addInstruction(const Instruction &in) {
    addUser(in);
    if (in.hasMetadataOtherThanDebugLoc())
      addAttachments(in);
    if (auto *call = dyn_cast<CallBase>(&in))
      add(call->getAttributes().getRawPointer(), call->getFunctionType());
    else if (auto *address = dyn_cast<GetElementPtrInst>(&in))
      add(address->getSourceElementType());
    else if (auto *slot = dyn_cast<AllocaInst>(&in))
      add(slot->getAllocatedType());
    else if (auto *shuffle = dyn_cast<ShuffleVectorInst>(&in))
      add(shuffle->getShuffleMaskForBitcode());
    else if (auto *phi = dyn_cast<PHINode>(&in))
      for (const BasicBlock *from : phi->blocks())
        add(from);
  }
};

} // namespace assay
