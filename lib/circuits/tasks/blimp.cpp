#include "circuits/tasks/blimp.hpp"

#include <array>

#include "circuits/tasks/task_file.hpp"

namespace mechgraph {
namespace {

constexpr std::array<std::pair<std::string_view, const char*>, 6> paradigms{{
    {
        "aga",
#include "aga.inc"
    },
    {
        "ana",
#include "ana.inc"
    },
    {
        "dna",
#include "dna.inc"
    },
    {
        "dna-i",
#include "dna-i.inc"
    },
    {
        "dna-a",
#include "dna-a.inc"
    },
    {
        "dna-ia",
#include "dna-ia.inc"
    },
}};

}  // namespace

std::vector<TextItem> blimp_items(const std::string& name) {
  std::vector<TextItem> items;
  for (const auto& [paradigm, table] : paradigms) {
    if (name != "blimp" && name != paradigm) continue;
    std::ranges::move(read_task_table(table, std::string(paradigm)), std::back_inserter(items));
  }
  return items;
}

}  // namespace mechgraph
