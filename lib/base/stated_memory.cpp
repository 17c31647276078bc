#include "base/stated_memory.hpp"

#include <cmath>
#include <map>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

Index parse_memory(std::string_view text) {
  static const std::map<std::string, double, std::less<>> units{
      {"", 1e9}, {"mb", 1e6}, {"gb", 1e9}, {"m", 0x1p20}, {"g", 0x1p30}, {"mib", 0x1p20}, {"gib", 0x1p30}};
  const std::size_t end = text.find_last_of("0123456789") + 1;
  const auto unit = units.find(lower_case(trim(text.substr(end))));
  const double bytes = unit == units.end() ? 0 : parse_number(text.substr(0, end)).value_or(0) * unit->second;
  if (bytes < 1e6 || bytes > 1e15) bad_input("it must be a size such as 8GB, 500MB or 16GiB, or auto");
  return std::llround(bytes);
}

}  // namespace

Option size_option(std::string name, std::optional<Index>& bytes, std::string help) {
  return {std::move(name), std::move(help),
          [&bytes](const std::string& text) {
            bytes = lower_case(text) == "auto" ? std::nullopt : std::optional(parse_memory(text));
          },
          [&bytes] { return std::vector<std::string>{bytes ? fmt::format("{}GB", *bytes / 1e9) : "auto"}; }};
}

Budget node_budget(int ranks, Index node_bytes) {
  // The libraries, the tokenizer and the threads' stacks.
  constexpr Index program_bytes = 400'000'000;
  constexpr Index least_bytes = Index{1} << 26;
  const Index share = node_bytes / ranks;
  return {std::max(share - program_bytes, least_bytes),
          fmt::format("the {} that {}", describe_bytes(share), ranks == 1 ? "this job has" : "each rank has")};
}

Budget gpu_budget(int ranks, Index card_bytes) {
  // Each process has a context and cuBLAS's workspace, and the allocator loses some memory between its blocks.
  constexpr Index context_bytes = 1'000'000'000;
  const Index share = card_bytes / ranks;
  return {std::max<Index>(share - share / 16 - context_bytes, 0),
          fmt::format("the {} {}", describe_bytes(share), ranks == 1 ? "of the GPU" : "that each rank has of the GPU")};
}

}  // namespace mechgraph
