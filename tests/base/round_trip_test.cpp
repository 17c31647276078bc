#include <sstream>

#include "base/ragged.hpp"
#include "io/csv.hpp"
#include "io/ini.hpp"
#include "support/files.hpp"
#include "support/random_text.hpp"

namespace mechgraph {
namespace {

TEST(RoundTrip, AnyCellOfATable) {
  Random random(0, "cells");
  std::vector<std::vector<std::string>> rows(2000, std::vector<std::string>(3));
  std::stringstream table;
  for (std::vector<std::string>& row : rows) {
    for (std::string& cell : row) cell = random_text(random, 6);
    table << csv_row(row);
  }
  CsvReader reader(*table.rdbuf(), ',');
  for (const std::vector<std::string>& row : rows) {
    const CsvRow found = reader.next().value_or(CsvRow{});
    ASSERT_EQ(found.cells.size(), 3U);
    // One that could be a formula has gained an apostrophe.
    for (std::size_t i = 0; i < 3; ++i) ASSERT_THAT(found.cells[i], testing::AnyOf(row[i], "'" + row[i]));
  }
  EXPECT_FALSE(reader.next());
}

TEST(RoundTrip, AnyValueOfAConfigIsKeptOrRefused) {
  const Scratch folder;
  Random random(0, "values");
  Index kept = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string value = "a" + random_text(random, 8);
    std::ranges::rotate(value, value.begin() + random.below(2));
    std::string text;
    try {
      text = format_ini({text_option("a.b", value, "")});
    } catch (const InputError&) {
      continue;
    }
    ASSERT_THAT(column(read_ini(folder.write("a.ini", text)), &Assignment::value), ElementsAre(value)) << text;
    ++kept;
  }
  EXPECT_GT(kept, 1700);
}

}  // namespace
}  // namespace mechgraph
