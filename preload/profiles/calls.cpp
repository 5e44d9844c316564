// [[replace]], [[sample]] and [[amend]]: what happens in place of a function's calls.
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/platform.h"
#include "libemu/platform/spelling.h"
#include "preload/core/measure.h"
#include "preload/core/messages.h"
#include "preload/core/observer.h"
#include "preload/core/run.h"
#include "preload/core/stopwatch.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/privatization/privatization.h"
#include "preload/libc/threads/parking.h"
#include "preload/profiles/expression.h"
#include "preload/profiles/rules.h"
#include "preload/profiles/signature.h"

namespace emu::shim {
namespace {

// How many arguments are on the stack is unknown, so the original gets a generous copy.
std::size_t stack_words(const InterceptedCall& call) {
  constexpr std::size_t kOnRankStack = 256, kElsewhere = 32;
  if (!in_application()) return kElsewhere;
  const std::span<std::byte> stack = current_stack();
  const std::size_t above = reinterpret_cast<std::uintptr_t>(stack.data() + stack.size()) -
                            reinterpret_cast<std::uintptr_t>(call.stack);
  return above <= stack.size() ? std::min(kOnRankStack, above / sizeof *call.stack) : kElsewhere;
}

Seconds kernel_cost(std::string_view kernel, KernelShape shape) {
  if (shape.m <= 0 || shape.n <= 0 || shape.k <= 0) return 0;
  const KernelModel& model = *platform().kernels.find(kernel);
  const HostId host = current_process().host;
  return (model.depends_on_place() ? model.at({host}).cost(shape) : model.cost(shape)) /
         platform().group_of(host).kernel_speed;
}

class CallRule {
 public:
  CallRule(const Value& source, Handling handling);

  void attach(const Value& name, std::vector<Function> callers, bool& used) {
    callers_ = std::move(callers);
    name_ = &name;
    used_ = &used;
  }

  void operator()(InterceptedCall& call);

 private:
  struct Output {
    std::size_t argument;
    Expression value;
  };

  struct Answers {
    std::uint64_t result = 0;
    std::vector<std::pair<void*, std::uint64_t>> outputs;
  };

  void parse_result(const Value& table, const Vocabulary& vocabulary);
  void parse_outputs(const Value& table, const Vocabulary& vocabulary);
  void* locate(std::size_t argument, const InterceptedCall& call) const;
  Variables variables_of(const InterceptedCall& call) const;
  double amount_of(const InterceptedCall& call) const;
  Answers answers_to(const InterceptedCall& call) const;
  void give(const Answers& answers, InterceptedCall& call) const;
  void skip(InterceptedCall& call, const Work& cost);
  void amend(InterceptedCall& call);
  void sample(InterceptedCall& call);

  Handling handling_;
  const Value* name_ = nullptr;
  std::vector<Function> callers_;  // any, if empty
  bool* used_ = nullptr;
  std::vector<Argument> arguments_;
  std::vector<const ScalarType*> types_;  // of those that are read or written
  const Value* amount_source_ = nullptr;
  Expression amount_;  // the cost, or the work
  const ScalarType* result_type_ = nullptr;
  Expression result_;
  std::vector<Output> outputs_;
  std::map<std::pair<int, int>, SampledWork> estimates_;  // by rank, and by the work's power of two
  bool announced_ = false;
};

CallRule::CallRule(const Value& source, Handling handling) : handling_(handling) {
  const bool replaces = handling == Handling::Replace;
  if (handling == Handling::Amend)
    source.allow_keys({"function", "caller", "optional", "arguments", "returns", "sets"});
  else
    source.allow_keys(
        {"function", "caller", "optional", "arguments", replaces ? "cost" : "work", "returns", "sets"});
  if (const Value* list = source.find("arguments")) arguments_ = parse_arguments(*list);
  types_.resize(arguments_.size());

  Vocabulary vocabulary{.kernel_cost = kernel_cost, .seed = platform().seed};
  for (const Argument& argument : arguments_) vocabulary.variables.push_back(argument.name);
  vocabulary.check_use = [&](std::size_t i) {
    types_[i] = &scalar_type(arguments_[i].type, *arguments_[i].source);
  };
  for (const auto& [name, model] : platform().kernels.by_name) vocabulary.kernels.emplace_back(name);

  amount_source_ = replaces ? &source.require("cost", "cost = \"2 ns * n\"") : source.find("work");
  if (amount_source_)
    amount_ = parse_expression(*amount_source_, replaces ? Unit::Time : Unit::None, vocabulary);
  if (const Value* table = source.find("returns")) parse_result(*table, vocabulary);
  if (const Value* table = source.find("sets")) parse_outputs(*table, vocabulary);
}

void CallRule::parse_result(const Value& table, const Vocabulary& vocabulary) {
  if (table.kind != Value::Kind::Table || table.children.size() != 1)
    table.fail("a result has one type and its value. Write, for example, returns = { int = 0 }.");
  const Value& result = table.children.front();
  result_type_ = &scalar_type(result.key, result);
  result_ = parse_expression(result, Unit::None, vocabulary);
}

void CallRule::parse_outputs(const Value& table, const Vocabulary& vocabulary) {
  for (const Value& output : table.entries()) {
    const auto argument = std::ranges::find(arguments_, output.key, &Argument::name);
    if (argument == arguments_.end() || !argument->by_reference)
      output.fail(format(
          "no argument of that name is passed by reference. List it in \"arguments\", as in \"int* {}\".",
          output.key));
    const std::size_t position = argument - arguments_.begin();
    vocabulary.check_use(position);
    outputs_.push_back({position, parse_expression(output, Unit::None, vocabulary)});
  }
}

void* CallRule::locate(std::size_t argument, const InterceptedCall& call) const {
  constexpr std::uintptr_t kLowestAddress = 1 << 16;
  void* place = arguments_[argument].locate(call);
  if (const auto address = reinterpret_cast<std::uintptr_t>(place); address < kLowestAddress)
    arguments_[argument].source->fail(
        format("in a call of {}, \"{}\" is {}, which is no address. Check the order of the arguments, and "
               "which have a *.",
               name_->text(), arguments_[argument].name, address));
  return place;
}

Variables CallRule::variables_of(const InterceptedCall& call) const {
  return [this, &call](std::size_t argument) {
    const void* place = locate(argument, call);
    const Folding& folding = address_spaces().folding();
    if (folding.owns(place) && folding.classify(current_rank(), place, 1).folded)
      arguments_[argument].source->fail(
          format("in a call of {}, \"{}\" lies in folded memory and is garbage. Keep its bytes private.",
                 name_->text(), arguments_[argument].name));
    return types_[argument]->read(place);
  };
}

double CallRule::amount_of(const InterceptedCall& call) const {
  const double amount = amount_ ? amount_(variables_of(call)) : 1;
  if (amount >= 0 && std::isfinite(amount)) return amount;
  amount_source_->fail(
      format("it comes to {} in a call of {} on rank {}. Check it and the arguments: it must be "
             "finite, and zero or more.",
             amount, name_->text(), current_rank()));
}

// Every expression sees the arguments as they came.
CallRule::Answers CallRule::answers_to(const InterceptedCall& call) const {
  const Variables variables = variables_of(call);
  Answers answers{.result = result_ ? result_type_->bits_of(result_(variables)) : 0};
  for (const Output& output : outputs_)
    answers.outputs.emplace_back(locate(output.argument, call),
                                 types_[output.argument]->bits_of(output.value(variables)));
  return answers;
}

void CallRule::give(const Answers& answers, InterceptedCall& call) const {
  for (std::size_t i = 0; i < outputs_.size(); ++i)
    std::memcpy(answers.outputs[i].first, &answers.outputs[i].second, types_[outputs_[i].argument]->size);
  if (result_)
    result_type_->kind == ScalarType::Kind::Floating ? call.return_floating(answers.result)
                                                     : call.return_integer(answers.result);
}

void CallRule::skip(InterceptedCall& call, const Work& cost) {
  if (!std::exchange(announced_, true))
    results_no_longer_real(format("calls of {} are skipped", name_->text()));
  give(answers_to(call), call);
  const ObservedKernel observed(name_->text());
  charge(cost);
}

// A failure of the profile must not unwind into the application.
template <typename Step>
auto in_emulator(Step step) {
  const EmulatorScope scope;
  try {
    return step();
  } catch (const InputError& error) {
    fail(kStatusBadInput, error.what());
  }
}

void CallRule::amend(InterceptedCall& call) {
  const Answers answers = in_emulator([&] {
    if (!std::exchange(announced_, true))
      results_no_longer_real(format("the answers of {} are replaced", name_->text()));
    return answers_to(call);
  });
  call.run_original(stack_words(call));
  give(answers, call);
}

void CallRule::sample(InterceptedCall& call) {
  double work = 0;
  Stopwatch stopwatch;
  const mpi::Call* earlier_call = nullptr;
  std::uint64_t earlier_messages = 0;
  SampledWork* const estimate = in_emulator([&]() -> SampledWork* {
    work = amount_of(call);
    SampledWork& known = estimates_[{settings().sample_per_rank ? current_rank() : 0, std::ilogb(work)}];
    if (work == 0) work = 1;  // such calls are a class of their own
    if (known.is_stable()) {
      skip(call, known.predict(work));
      return nullptr;
    }
    earlier_call = std::exchange(current_actor().last_call, &mpi::kNoCall);
    earlier_messages = job().traffic.messages;
    if (rank_observer) rank_observer->kernel_began(name_->text());
    SampledWork::prepare_sample();
    stopwatch.start();
    return &known;
  });
  if (!estimate) return;
  call.run_original(stack_words(call));
  in_emulator([&] {
    if (rank_observer) rank_observer->ended();
    estimate->add(stopwatch.stop(), work);
    const mpi::Call* mpi_call = std::exchange(current_actor().last_call, earlier_call);
    if (mpi_call == &mpi::kNoCall) return;
    if (!mpi_call->has(mpi::Call::Question) || job().traffic.messages != earlier_messages)
      name_->fail(
          format("{} uses MPI ({}), so skipping it would change the messages. Sample the functions that it "
                 "computes with.",
                 name_->text(), mpi_call->name));
  });
}

void CallRule::operator()(InterceptedCall& call) {
  if (!callers_.empty() && !holds(callers_, original_address(call.call_site())))
    return call.run_original(stack_words(call));
  if (on_rank_thread() || on_adopted_thread()) {
    const auto stop = on_rank_thread() ? abort_from_thread : abort_run;
    stop(kStatusFailure,
         format("rank {} calls {} from a thread other than its main one, where the profile cannot apply.\n"
                "Give each rank one thread (OMP_NUM_THREADS=1), or name a function that calls it.",
                current_rank(), name_->text()));
  }
  if (!in_application()) {
    if (call.original) call.run_original(stack_words(call));
    return;
  }
  *used_ = true;
  if (handling_ == Handling::Sample) return sample(call);
  if (handling_ == Handling::Amend) return amend(call);
  in_emulator([&] { skip(call, {amount_of(call)}); });
}

// Each rank's copy of a library would be mapped from its file, without the patch.
void forgo_copies(const NamedFunction& function, Settings& settings) {
  if (settings.privatize == Privatization::Dlopen)
    function.name->fail(
        format("the privatization dlopen cannot be used, as {} must be patched. Use --privatize mmap.",
               function.name->text()));
  settings.privatize = Privatization::Mmap;
}

void check_first_rule(const Value& name, const Function& entry) {
  static auto& taken = *new std::map<const void*, const Value*>;
  if (const auto [other, is_new] = taken.emplace(entry.code, &name); !is_new)
    name.fail(format("{} already has a rule, at {}. Remove one.", name.text(), other->second->place));
}

// The calls of a BLAS routine come to emurun's own, and may never reach the library.
std::optional<Function> own_routine(const NamedFunction& function, const Function& entry, Handling handling) {
  const LoadedObject& shim = *object_at(reinterpret_cast<const void*>(&kernel_cost));
  if (function.object->path.empty() || !shim.contains(dlsym(RTLD_DEFAULT, entry.name.c_str())))
    return std::nullopt;
  if (function.object->soname.starts_with("libc.so") || function.object->is_private)
    function.name->fail(format("emurun itself stands in for {}. Name a function that calls it.", entry.name));
  if (handling == Handling::Sample)
    function.name->fail("BLAS routines are sampled by kernels = \"sample\" in [defaults]. Use that instead.");
  return Executable(shim.path, shim.base).function(entry.name);
}

}  // namespace

void add_call_rule(const Value& source, Handling handling, const FunctionNames& names, Settings& settings) {
  CallRule rule(source, handling);
  const std::vector<NamedFunction> functions = names.of_rule(source);
  std::vector<Function> callers;
  if (source.find("caller"))
    for (const NamedFunction& caller : names.of_rule(source, "caller"))
      callers.insert(callers.end(), caller.pieces.begin(), caller.pieces.end());
  if (source.find("caller") && callers.empty()) return;

  for (const NamedFunction& function : functions) {
    const Function entry = sole_entry(function);
    check_first_rule(*function.name, entry);
    const std::optional<Function> own = own_routine(function, entry, handling);
    if (function.object->is_private) forgo_copies(function, settings);
    rule.attach(*function.name, callers,
                watch_use(source, *function.name,
                          "It was not called, or the compiler inlined it: then name its caller."));
    // The emulator may itself call a library that ranks share.
    const bool keep = handling != Handling::Replace || !callers.empty() || !function.object->is_private;
    try {
      intercept(own.value_or(entry), keep ? Original::Kept : Original::Lost, rule);
    } catch (const InputError& cause) {
      function.name->fail(format("{}. Name a function that calls it, or that it calls.", cause.what()));
    }
  }
}

}  // namespace emu::shim
