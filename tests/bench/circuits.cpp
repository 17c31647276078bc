// Times one piece of circuit discovery on GPT-2 small and IOI, without the loading, and prints JSON.
// usage: bench_circuits WHAT PRECISION THREADS PROMPTS LENGTH
// WHAT is prompts, discogp, search, evaluate, eap, eap-ig or acdc. Prompts have LENGTH tokens, or any number for 0.

#include <fstream>
#include <numeric>

#include "base/json.hpp"
#include "base/progress.hpp"
#include "circuits/tasks/task.hpp"
#include "engine/edge_search/methods.hpp"
#include "engine/model/transformer.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {
namespace {

double resident_gigabytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * 4096 / 1e9;
}

/// With OASR's settings. The first steps are the slowest: half the gates are on, and nothing can be skipped.
Json time_discogp(const Problem& problem) {
  const std::unique_ptr<Method> method = make_discogp(problem, DiscoGpSettings::oasr());
  method->step(0);
  const double memory = resident_gigabytes();
  constexpr Index steps = 5;
  const Stopwatch stopwatch;
  for (Index step = 1; step <= steps; ++step) method->step(step);
  return {{"seconds", stopwatch.seconds() / steps}, {"memory_growth", resident_gigabytes() - memory}};
}

/// A whole search at the default settings: the mean time of its first steps, and of its last.
Json time_search(const Problem& problem) {
  const std::unique_ptr<Method> method = make_discogp(problem, {});
  std::vector<double> seconds;
  for (Index step = 0; step < method->steps() && !method->is_finished(); ++step) {
    const Stopwatch stopwatch;
    method->step(step);
    seconds.push_back(stopwatch.seconds());
  }
  // The very first step also allocates the tables.
  constexpr Index steps = 10;
  const auto mean_from = [](const auto& first) { return std::accumulate(first, first + steps, 0.0) / steps; };
  return {{"first", mean_from(seconds.begin() + 1)}, {"last", mean_from(seconds.rbegin())}};
}

Json time_method(const Problem& problem, const std::string& name) {
  const Index prompts = std::ssize(problem.training);
  problem.model->set_ablation(Ablation::interchange);
  const Stopwatch stopwatch;
  const std::unique_ptr<Method> method =
      MethodSettings{.name = name, .acdc = {.prompts = prompts}, .eap = {.edges = 1500, .prompts = prompts}}.make(
          problem);
  for (Index step = 0; step < method->steps(); ++step) method->step(step);
  const double seconds = stopwatch.seconds();
  const Discovery found = method->result();
  Json scores;
  for (const Index edge : found.circuit.edges()) scores[problem.graph().edge_name(edge)] = found.scores[edge];
  return {{"seconds", seconds}, {"scores", scores}};
}

/// Edges drawn at random touch more nodes than a real sheaf's do, so less is skipped.
Json time_evaluation(const Problem& problem, const PretrainedModel& pretrained, const Device& device) {
  std::vector<float> draws(problem.graph().edges());
  Random random(0, "edges");
  for (float& draw : draws) draw = static_cast<float>(random.uniform());
  Circuit sheaf = Circuit::highest(draws, 1000 - 12, problem.allowed);
  for (Index layer = 0; layer < 12; ++layer) {
    sheaf.set(problem.graph().edges_into(problem.graph().logits()).begin + problem.graph().mlp_source(layer), true);
  }
  Ragged<TokenId> sequences;
  for (const Prompt& prompt : problem.training) sequences.push_back(prompt.tokens);
  Transformer plain(*pretrained.checkpoint(), 12, device);
  const Tap last{{11, Hook::Point::resid_post}, [](const Tensor& /*stream*/) {}};
  Json seconds;
  for (int round = 0; round < 2; ++round) {  // the first warms up
    const Stopwatch masked_time;
    problem.model->evaluate(problem.training, {sheaf.gates()}, false);
    seconds["sheaf"] = masked_time.seconds();
    const Stopwatch plain_time;
    plain.forward(sequences, {&last, 1});
    seconds["plain"] = plain_time.seconds();
  }
  return seconds;
}

Json run(const std::vector<std::string>& arguments) {
  const std::string& what = arguments.at(0);
  const Device device{precision_named(arguments.at(1))};
  set_threads(std::stoi(arguments.at(2)));
  keep_freed_memory();
  const PretrainedModel pretrained = locate_model({}, HubSettings::from_environment());
  const Tokenizer tokenizer(pretrained.tokenizer);
  const Index count = std::stoi(arguments.at(3));
  const Index length = std::stoi(arguments.at(4));
  const Task task({.name = "ioi", .train_size = 10 * count}, tokenizer, 0, 1024);
  std::vector<Prompt> prompts = task.prompts(Split::train, [](Prompts all) { return std::vector(all.size(), true); });
  if (what == "search") prompts = task.with_twins(prompts);
  std::erase_if(prompts, [&](const Prompt& prompt) { return length > 0 && std::ssize(prompt.tokens) != length; });
  prompts.resize(std::min<Index>(count, std::ssize(prompts)));
  if (what == "prompts") {
    Json list;
    for (const Prompt& prompt : prompts) {
      list.push_back(
          {{"tokens", prompt.tokens}, {"corrupt", prompt.corrupt}, {"good", prompt.good[0]}, {"bad", prompt.bad[0]}});
    }
    return list;
  }
  MaskedModel model(*pretrained.checkpoint(), device);
  const Problem problem{
      .model = &model, .training = prompts, .allowed = {model.graph(), true}, .group = what == "search" ? 2 : 1};
  if (what == "search") return time_search(problem);
  if (what == "discogp") return time_discogp(problem);
  return what == "evaluate" ? time_evaluation(problem, pretrained, device) : time_method(problem, what);
}

}  // namespace
}  // namespace mechgraph

int main(int argc, char** argv) try {
  fmt::print("{}\n", mechgraph::run({argv + 1, argv + argc}).dump());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
