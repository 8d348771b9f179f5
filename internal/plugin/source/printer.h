// Printer prints the definitions of a module one at a time, each in time that follows its own size.
// The numbers of attribute groups and metadata stay the same from one print to the next. Comments and debug information are left out.

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/IR/TypeFinder.h"

namespace assay {
using namespace llvm;

// printed returns what a function writes to its stream.
template <typename Write> std::string printed(Write write) {
  std::string text;
  raw_string_ostream out(text);
  write(out);
  return text;
}

// unquoted returns the name that a word such as @f or %"a\22b" spells.
inline std::string unquoted(StringRef word) {
  std::string name;
  for (word = word.drop_front().trim('"'); !word.empty(); word = word.drop_front()) {
    if (word.size() >= 3 && word[0] == '\\' && word[1] != '\\') {
      name += char(hexFromNibbles(word[1], word[2]));
      word = word.drop_front(2);
    } else {
      name += word[0];
      word = word.drop_front(word.starts_with("\\\\"));
    }
  }
  return name;
}

class Printer {
public:
  // Shared gathers the types, comdats, attribute groups and metadata that are new or have changed.
  std::string shared;
  // Names gathers the symbols that the printed text names, as it spells them.
  std::vector<std::string> names;
  // IsOutdated says that the module has a new symbol with no name, for which this printer has no number.
  bool isOutdated = false;

  explicit Printer(const Module &m) : module(m), slots(&m, false), empty("", emptyContext) {
    empty.setDataLayout(m.getDataLayout());
    slots.setProcessHook([this](AbstractSlotTrackerStorage *s, const Module *, bool) { storage = s; });
    // The tracker starts, and calls the hook, when it is first asked for a number.
    MDNode::get(m.getContext(), {})->printAsOperand(nulls(), slots);
  }

  std::string spelling(const GlobalValue &symbol) {
    std::string word = printed([&](raw_ostream &out) { symbol.printAsOperand(out, false, slots); });
    isOutdated |= StringRef(word).ends_with("<badref>");
    return word;
  }

  // header returns the lines that must come first in a module.
  std::string header() const {
    return printed([&](raw_ostream &out) {
      auto line = [&](StringRef start, StringRef value) {
        if (!value.empty()) {
          printEscapedString(value, out << start << '"');
          out << "\"\n";
        }
      };
      out << "; ModuleID = '" << (StringRef(module.getModuleIdentifier()).contains('\n') ? "" : module.getModuleIdentifier()) << "'\n";
      line("source_filename = ", module.getSourceFileName());
      line("target datalayout = ", module.getDataLayoutStr());
      line("target triple = ", module.getTargetTriple().str());
      for (StringRef assembly : split(module.getModuleInlineAsm(), '\n'))
        line("module asm ", assembly);
    });
  }

  std::string print(const NamedMDNode &list) {
    for (const MDNode *node : list.operands())
      need(node);
    defineNodes();
    return tidy(printed([&](raw_ostream &out) { list.print(out, slots); }));
  }

  std::string print(const GlobalValue &symbol) {
    std::vector<AttributeSet> groups; // in the order of the text
    auto addGroup = [&](AttributeSet set) {
      if (set.hasAttributes())
        groups.push_back(set);
    };
    if (auto *object = dyn_cast<GlobalObject>(&symbol)) {
      needAttachments(*object);
      if (const Comdat *comdat = object->getComdat())
        define(comdat, printed([&](raw_ostream &out) { comdat->print(out); }));
    }
    if (auto *variable = dyn_cast<GlobalVariable>(&symbol))
      addGroup(variable->getAttributes());
    if (auto *function = dyn_cast<Function>(&symbol)) {
      addGroup(function->getAttributes().getFnAttrs());
      for (const Instruction &in : instructions(function)) {
        needAttachments(in);
        if (auto *call = dyn_cast<CallBase>(&in)) {
          addGroup(call->getAttributes().getFnAttrs());
          for (const Value *operand : call->operands())
            if (auto *wrapper = dyn_cast<MetadataAsValue>(operand))
              need(wrapper->getMetadata());
        }
      }
    }
    defineNodes();
    return tidy(printAlone(symbol), groups);
  }

private:
  const Module &module;
  ModuleSlotTracker slots;
  AbstractSlotTrackerStorage *storage = nullptr;
  LLVMContext emptyContext;
  Module empty;
  DenseMap<const void *, std::string> defined; // the latest text of each type, comdat and node
  DenseMap<AttributeSet, unsigned> groupNumbers;
  StringMap<std::pair<StructType *, unsigned>> unnamedTypes;
  std::vector<const MDNode *> neededNodes;
  DenseSet<const MDNode *> isNeeded;

  // printAlone hides the symbol's module while LLVM prints it, or LLVM would first walk over every other symbol.
  // Only the symbol's pointer to its module changes, and it is put back.
  std::string printAlone(const GlobalValue &symbol) {
    struct Access : GlobalValue {
      using GlobalValue::setParent;
    };
    auto &borrowed = const_cast<GlobalValue &>(symbol);
    Module *parent = borrowed.getParent();
    (borrowed.*&Access::setParent)(&empty);
    std::string text = printed([&](raw_ostream &out) { symbol.Value::print(out, slots); });
    (borrowed.*&Access::setParent)(parent);
    return text;
  }

  void define(const void *thing, std::string text) {
    if (std::string &old = defined[thing]; old != text)
      shared += old = std::move(text);
  }

  template <typename Holder> void needAttachments(const Holder &holder) {
    SmallVector<std::pair<unsigned, MDNode *>, 4> attachments;
    holder.getAllMetadata(attachments);
    for (auto [kind, node] : attachments)
      if (kind != LLVMContext::MD_dbg && kind != LLVMContext::MD_DIAssignID)
        need(node);
  }

  void need(const Metadata *metadata) {
    auto *node = dyn_cast_or_null<MDNode>(metadata);
    if (node && node->getMetadataID() != Metadata::DIExpressionKind && isNeeded.insert(node).second) {
      storage->createMetadataSlot(node);
      neededNodes.push_back(node);
    }
  }

  // defineNodes prints the needed nodes and all that they lead to. A node of debug information, such as
  // the location in a loop's metadata, leads to most of the others, so an empty expression stands for it.
  void defineNodes() {
    for (size_t i = 0; i < neededNodes.size(); i++) {
      const MDNode *node = neededNodes[i];
      if (!isa<MDTuple>(node)) {
        define(node, "!" + itostr(storage->getMetadataSlot(node)) + " = !DIExpression()\n");
        continue;
      }
      for (const Metadata *operand : node->operands())
        need(operand);
      define(node, tidy(printed([&](raw_ostream &out) { node->print(out, slots); })));
    }
    neededNodes.clear();
    isNeeded.clear();
  }

  // localName defines the type that a word such as %pair may stand for, and returns the word to write.
  // With no module at hand, LLVM calls a struct that has no name by its address.
  std::string localName(StringRef word) {
    std::string name = word.str();
    StructType *type = isDigit(word[1]) ? nullptr : StructType::getTypeByName(module.getContext(), unquoted(word));
    if (!type && word.starts_with("%\"type 0x")) {
      if (!unnamedTypes.contains(word))
        findUnnamedTypes();
      if (auto found = unnamedTypes.find(word); found != unnamedTypes.end()) {
        type = found->second.first;
        name = "%\"unnamed type " + utostr(found->second.second) + "\"";
      }
    }
    if (type && defined.try_emplace(type).second)
      define(type, tidy(printed([&](raw_ostream &out) { type->print(out); })));
    return name;
  }

  void findUnnamedTypes() {
    TypeFinder types;
    types.run(module, /*onlyNamed=*/false);
    for (StructType *type : types)
      if (!type->hasName() && !type->isLiteral())
        unnamedTypes.try_emplace(printed([&](raw_ostream &out) { type->print(out, false, true); }), type, unnamedTypes.size());
  }

  std::string groupName(AttributeSet set) {
    auto [entry, isNew] = groupNumbers.try_emplace(set, groupNumbers.size());
    std::string name = "#" + utostr(entry->second);
    if (isNew) {
      std::string attributes = tidy("{ " + set.getAsString(true) + " }");
      shared += "attributes " + name + " = " + attributes;
    }
    return name;
  }

  // wordAt returns the string, or the sigil and the name, at the start of a text.
  static StringRef wordAt(StringRef text) {
    size_t start = text[0] != '"';
    if (text.substr(start).starts_with("\""))
      return text.take_front(std::min(text.find('"', start + 1), text.size() - 1) + 1);
    return text.take_front(1 + text.drop_front().take_while([](char c) { return isAlnum(c) || StringRef("-$._").contains(c); }).size());
  }

  // tidy goes over what LLVM printed. It drops what is left out, numbers the groups, and notes the types and symbols that are named.
  std::string tidy(StringRef text, ArrayRef<AttributeSet> groups = {}) {
    std::string out;
    auto trim = [&](StringRef chars) { out.resize(StringRef(out).rtrim(chars).size()); };
    auto endLine = [&] {
      trim(" ");
      if (!out.empty() && out.back() != '\n')
        out += '\n';
    };
    while (!text.empty()) {
      StringRef word = text.take_front(1);
      switch (text[0]) {
      case '\n':
        endLine();
        break;
      case ';':
        word = text.take_until([](char c) { return c == '\n'; });
        break;
      case '#':
        if (word = wordAt(text); word.starts_with("#dbg_")) {
          word = text.take_until([](char c) { return c == '\n'; });
        } else if (groups.empty()) {
          report_fatal_error("assay's plugin cannot place an attribute group; set ASSAY_PLUGIN=off");
        } else {
          out += groupName(groups.consume_front());
        }
        break;
      case '!':
        if (word = wordAt(text); (word == "!dbg" || word == "!DIAssignID") && text.substr(word.size()).starts_with(" !")) {
          word = text.take_front(word.size() + 1 + wordAt(text.substr(word.size() + 1)).size());
          trim(", ");
        } else {
          out += word;
        }
        break;
      case '%':
        word = wordAt(text);
        out += word.size() > 1 ? localName(word) : "%";
        break;
      case '@':
        out += names.emplace_back(word = wordAt(text));
        break;
      case '"':
        out += word = wordAt(text);
        break;
      case '<':
        isOutdated |= text.starts_with("<badref>");
        [[fallthrough]];
      default:
        out += text[0];
      }
      text = text.drop_front(word.size());
    }
    endLine();
    return out;
  }
};

} // namespace assay
