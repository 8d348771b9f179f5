// Mirror knows what assay has been told of a module, and finds what to tell it next.

#include "digest.h"
#include "printer.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/ValueHandle.h"

#include <optional>

namespace assay {

class Mirror {
public:
  // Whole is the text of the module as it was when the mirror was made.
  std::string whole;

  explicit Mirror(const Module &m) : module(m), printer(m) {
    for (const GlobalValue &symbol : m.global_values())
      entryOf(symbol).watch(&symbol);
    for (const GlobalVariable &variable : m.globals())
      update(entryOf(variable), Depth::text);
    for (const GlobalValue &symbol : concat<const GlobalValue>(m.aliases(), m.ifuncs(), m.functions()))
      update(entryOf(symbol), Depth::text);
    for (const NamedMDNode &list : m.named_metadata())
      if (list.getName() != "llvm.dbg.cu")
        changes += printer.print(list);
    work.clear();
    whole = printer.header() + std::exchange(printer.shared, "") + std::exchange(changes, "");
  }

  // seemsCurrent reports whether the digests of all symbols are as they were.
  bool seemsCurrent() {
    return deleted.empty() && all_of(module.global_values(), [&](const GlobalValue &symbol) {
      Entry &e = entryOf(symbol);
      return e.header == Digest::ofHeader(symbol) && e.code == Digest::ofCode(symbol);
    });
  }

  // changesAround returns the definitions that changed in some functions and in the symbols near them, which are those that a
  // pass on these functions may touch. It returns nothing if the change cannot be told in that way.
  std::optional<std::string> changesAround(ArrayRef<const Function *> functions, bool admitsChange) {
    for (const Function *function : functions) {
      Entry &e = entryOf(*function);
      if (admitsChange)
        visitNames(e);
      update(e, admitsChange ? Depth::text : Depth::code);
    }
    if (admitsChange || !changes.empty()) {
      visitNew(module.functions());
      visitNew(module.globals());
    }
    for (Entry *e : std::exchange(deleted, {}))
      work.push_back({e, Depth::header});
    for (size_t i = 0; i < work.size() && !printer.isOutdated; i++)
      update(*work[i].first, work[i].second);
    work.clear();
    if (printer.isOutdated)
      return std::nullopt;
    return std::exchange(printer.shared, "") + std::exchange(changes, "");
  }

private:
  // Depth says how hard to look for a change: at the digest of the header, at that of the code too, or at the text.
  enum class Depth { header, code, text };

  // Entry is what is known of the symbol of one spelling.
  struct Entry final : CallbackVH {
    Mirror *mirror = nullptr;
    std::string spelling, text; // the text is empty if assay knows no such symbol
    uint64_t header = 0, code = 0;
    bool hasTakenLabels = false, returnsInMemory = false;
    SetVector<Entry *> names;
    SetVector<Entry *> users; // all that have ever named it

    void watch(const GlobalValue *symbol) { setValPtr(const_cast<GlobalValue *>(symbol)); }
    const GlobalValue *watched() const { return cast_or_null<GlobalValue>(getValPtr()); }
    void deleted() override {
      mirror->deleted.push_back(this);
      setValPtr(nullptr);
    }
  };

  const Module &module;
  Printer printer;
  StringMap<Entry> entries;
  std::vector<Entry *> deleted;
  std::vector<std::pair<Entry *, Depth>> work;
  std::string changes;

  Entry &entryOf(const GlobalValue &symbol) { return entrySpelled(printer.spelling(symbol)); }

  Entry &entrySpelled(StringRef spelling) {
    Entry &e = entries[spelling];
    if (!e.mirror)
      e.mirror = this, e.spelling = spelling;
    return e;
  }

  void visitNames(const Entry &e) {
    for (Entry *named : e.names)
      work.push_back({named, Depth::header});
  }

  void visitUsers(const Entry &e) {
    for (Entry *user : e.users)
      work.push_back({user, Depth::text});
  }

  // visitNew finds the symbols that a pass has put at the end of a list, which nothing may name yet.
  template <typename List> void visitNew(List list) {
    for (const GlobalValue &symbol : reverse(list)) {
      Entry &e = entryOf(symbol);
      if (e.watched() == &symbol)
        return;
      work.push_back({&e, Depth::text});
    }
  }

  void update(Entry &e, Depth depth) {
    bool isNumbered = e.spelling.size() > 1 && isDigit(e.spelling[1]);
    const GlobalValue *symbol = isNumbered ? e.watched() : module.getNamedValue(unquoted(e.spelling));
    if (isNumbered && (!symbol || symbol->hasName())) {
      printer.isOutdated = true;
      return;
    }
    if (!symbol) {
      if (!std::exchange(e.text, "").empty()) {
        changes += "; deleted " + e.spelling + "\n";
        visitUsers(e);
      }
      return e.watch(nullptr);
    }
    if (symbol != e.watched()) {
      // It is new, or has taken the name of another, as a function does whose parameters change.
      e.watch(symbol);
      visitUsers(e);
      depth = Depth::text;
    }
    uint64_t header = Digest::ofHeader(*symbol);
    if (header == e.header && (depth == Depth::header || (depth == Depth::code && Digest::ofCode(*symbol) == e.code)))
      return;
    e.header = header, e.code = Digest::ofCode(*symbol);
    printer.names.clear();
    if (std::string text = printer.print(*symbol); text != e.text) {
      changes += e.text = std::move(text);
      relink(e, *symbol);
    }
  }

  // relink notes what the new text of a symbol names, and visits what may have changed with it.
  void relink(Entry &e, const GlobalValue &symbol) {
    visitNames(e);
    e.names.clear();
    for (const std::string &spelling : printer.names)
      if (Entry &named = entrySpelled(spelling); &named != &e && e.names.insert(&named))
        named.users.insert(&e);
    visitNames(e);
    // The address of a label changes wherever it stands when the block is renumbered or deleted.
    auto *function = dyn_cast<Function>(&symbol);
    if (std::exchange(e.hasTakenLabels, function && any_of(*function, [](const BasicBlock &b) { return b.hasAddressTaken(); })))
      visitUsers(e);
    // Argument promotion takes sret from a function and from its calls, and says that it changed nothing.
    if (std::exchange(e.returnsInMemory, function && function->hasStructRetAttr()) && !e.returnsInMemory)
      visitUsers(e);
  }
};

} // namespace assay
