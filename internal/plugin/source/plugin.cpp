// This plugin adds no pass. It watches those that run, and writes what each changed to standard error, as one of these:
//
//   *** IR Dump After PASS on [module] ***       the whole module, with new numbers
//   *** IR Changes After PASS on function ***    the definitions that changed, and a line "; deleted @f" for each that is gone
//   *** IR Changes After PASS on cycle ***       the same, for a pass on a cycle of the call graph
//
// Each ends with the line "; end of dump". A pipeline has a fixed number of passes on the module, so the log is linear in its size.

#include "mirror.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/InitializePasses.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"

namespace assay {
namespace {

void write(const Twine &banner, StringRef text) { errs() << ("\n*** " + banner + " ***\n" + text + "; end of dump\n").str(); }

// writeName says that there is such a pass, so that --pass may name it even if it changes nothing.
void writeName(StringRef pass) { errs() << ("\n*** IR Pass " + pass + " on [module] ignored ***\n").str(); }

// Unit is what a pass runs on. A pass on a loop counts as one on its function.
struct Unit {
  const Module *module = nullptr;
  enum { wholeModule, cycle, function } kind = wholeModule;
  SmallVector<WeakVH, 1> functions;

  explicit Unit(const Any &ir) {
    if (auto *m = any_cast<const Module *>(&ir)) {
      module = *m;
    } else if (auto *f = any_cast<const Function *>(&ir)) {
      kind = function, add(**f);
    } else if (auto *loop = any_cast<const Loop *>(&ir)) {
      kind = function, add(*(*loop)->getHeader()->getParent());
    } else if (auto *scc = any_cast<const LazyCallGraph::SCC *>(&ir)) {
      kind = cycle;
      for (const LazyCallGraph::Node &node : **scc)
        add(node.getFunction());
    }
  }

  void add(const Function &f) {
    module = f.getParent();
    functions.emplace_back(const_cast<Function *>(&f));
  }
};

// onlyRunsOthers reports whether a pass is one of those that -print-changed ignores.
bool onlyRunsOthers(StringRef pass) {
  StringRef name = pass.split('<').first;
  return any_of(ArrayRef<StringRef>{"PassManager", "PassAdaptor", "AnalysisManagerProxy", "DevirtSCCRepeatedPass", "ModuleInlinerWrapperPass"},
                [&](StringRef end) { return name.ends_with(end); });
}

// endsPipeline reports whether a pass verifies or writes the module, as the last one does unless it only runs others.
bool endsPipeline(StringRef pass) { return pass == "VerifierPass" || pass == "PrintModulePass" || pass.ends_with("BitcodeWriterPass"); }

// mayEndAnywhere reports whether opt was told not to verify the module, so that any pass may be the last.
bool mayEndAnywhere() {
  cl::Option *option = cl::getRegisteredOptions().lookup("disable-verify");
  return option && option->getNumOccurrences() > 0;
}

// staysNearItsCycle reports whether a pass changes no code but that of its cycle, and of the callers of a function that it replaces.
bool staysNearItsCycle(StringRef pass) {
  return pass == "InlinerPass" || pass == "PostOrderFunctionAttrsPass" || pass == "ArgumentPromotionPass";
}

class Watcher {
public:
  void before(const Any &ir) {
    const Unit &unit = running.emplace_back(ir);
    if (unit.module && unit.module != module) {
      module = unit.module;
      isCurrent = false;
      writeModule("IR Dump At Start");
    }
  }

  // after is given no IR, since the pass may have deleted the loop or the cycle that it ran on.
  void after(StringRef pass, const PreservedAnalyses &preserved) {
    Unit unit = running.pop_back_val();
    if (passes.insert(pass).second)
      writeName(pass);
    if (!unit.module)
      return;
    bool admitsChange = !preserved.areAllPreserved();
    if (onlyRunsOthers(pass) || (endsPipeline(pass) && !admitsChange)) {
      // Whatever has gone unseen so far shows here, under no pass's name.
      if (unit.kind == Unit::wholeModule)
        writeModule("IR Dump Before the next pass on [module]");
      return;
    }
    if (unit.kind == Unit::wholeModule && !admitsChange && !mayEndAnywhere() && mirror->seemsCurrent())
      return;
    bool isLocal = unit.kind == Unit::function || (unit.kind == Unit::cycle && (!admitsChange || staysNearItsCycle(pass)));
    if (!isLocal || !writeChanges(pass, unit, admitsChange))
      writeModule("IR Dump After " + pass + " on [module]");
  }

private:
  const Module *module = nullptr;
  std::unique_ptr<Mirror> mirror;
  bool isCurrent = false; // nothing has been written since the mirror was made
  SmallVector<Unit> running;
  StringSet<> passes;

  void writeModule(const Twine &banner) {
    std::string old = mirror ? std::move(mirror->whole) : "";
    mirror.reset();
    mirror = std::make_unique<Mirror>(*module);
    if (!std::exchange(isCurrent, true) || mirror->whole != old)
      write(banner, mirror->whole);
  }

  bool writeChanges(StringRef pass, const Unit &unit, bool admitsChange) {
    SmallVector<const Function *, 1> functions;
    for (Value *f : unit.functions)
      if (f && cast<Function>(f)->getParent())
        functions.push_back(cast<Function>(f));
    std::optional<std::string> changes = mirror->changesAround(functions, admitsChange);
    if (changes && !changes->empty()) {
      write("IR Changes After " + pass + (unit.kind == Unit::cycle ? " on cycle" : " on function"), *changes);
      isCurrent = false;
    }
    return changes.has_value();
  }
};

void watch(PassBuilder &builder) {
  PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks();
  if (!callbacks)
    return;
  auto w = std::make_shared<Watcher>();
  callbacks->registerBeforeNonSkippedPassCallback([w](StringRef, Any ir) { w->before(ir); });
  callbacks->registerAfterPassCallback([w](StringRef pass, Any, const PreservedAnalyses &kept) { w->after(pass, kept); });
  callbacks->registerAfterPassInvalidatedCallback([w](StringRef pass, const PreservedAnalyses &kept) { w->after(pass, kept); });
}

void setOption(StringRef name, StringRef value = "") {
  cl::Option *option = cl::getRegisteredOptions().lookup(name);
  if (!option || option->addOccurrence(0, name, value))
    report_fatal_error("assay's plugin cannot set -" + name + "; set ASSAY_PLUGIN=off");
}

// printChosenPasses has the back end print the changes of the passes that --pass asks for, whose words assay puts on the lines of a variable.
void printChosenPasses() {
  struct Chooser : PassRegistrationListener {
    StringRef words = getenv("ASSAY_PLUGIN_PASSES");
    bool isFirst = true;
    void passEnumerate(const PassInfo *pass) override {
      StringRef name = pass->getPassArgument();
      if (name.empty() || none_of(split(words, '\n'), [&](StringRef word) { return name.contains_insensitive(word); }))
        return;
      if (std::exchange(isFirst, false))
        setOption("print-changed", "quiet");
      setOption("filter-passes", name);
      writeName(name);
    }
  } chooser;
  // Without --pass every step is asked for, and so must be counted. Each dump holds one function, so the cost stays linear.
  if (chooser.words.empty())
    return setOption("print-changed", "quiet");
  initializeCodeGen(*PassRegistry::getPassRegistry());
  chooser.enumeratePasses();
}

// enterBackEnd hands over to LLVM's own printing if assay can check the Machine IR of the target, and else says that the back end runs.
bool enterBackEnd(Module &m, TargetMachine &, CodeGenFileType, raw_pwrite_stream &) {
  if (m.getTargetTriple().isRISCV64()) {
    write("IR Dump At Start", printed([&](raw_ostream &out) { m.print(out, nullptr); }));
    for (StringRef name : {"print-changed", "print-before-changed", "print-module-scope", "print-isel-input"})
      setOption(name);
  } else {
    write("Final LLVM Code input to ISel", "; not shown\n");
    printChosenPasses();
  }
  return false; // the compiler generates the code itself
}

} // namespace
} // namespace assay

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "assay", "1", assay::watch, assay::enterBackEnd};
}
