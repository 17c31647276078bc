#include "job/migrate/results.hpp"
#include "effects/results/current_names.hpp"
#include "effects/results/effects_result.hpp"
#include "effects/results/overlap_result.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

Path stored_folder(const std::string& name) {
  return fixture("version-1-ledgers") / name;
}

class StoredEffects : public testing::Test {
 protected:
  CurrentNames current_names(const Path& folder = stored_folder("effects")) const {
    return {folder, {result.dictionaries.begin(), result.dictionaries.end()}};
  }

  EffectsResult result = read_result<EffectsResult>(stored_folder("effects/summary.json"));
};

TEST_F(StoredEffects, ACurveNeedsNodesThatCarryHalfOfTheLogitDifference) {
  EXPECT_THAT(effects_document(result, {}).for_terminal(), HasSubstr("| 1     | 0.08 "));
  NodeCurve& curve = result.curve.value();
  curve.full = 2.5;
  for (const double empty : {2.31, 2.5, 3.13, 1.26}) {
    curve.empty = empty;
    EXPECT_THAT(effects_document(result, {}).for_terminal(),
                AllOf(HasSubstr("there is no curve"), Not(HasSubstr("faithfulness"))));
  }
  EXPECT_TRUE((NodeCurve{.full = 2.5, .empty = 1.25}.has_sound_denominator()));
  EXPECT_TRUE((NodeCurve{.full = -2.5, .empty = 0.3}.has_sound_denominator()));
  EXPECT_FALSE((NodeCurve{.full = 0, .empty = -1}.has_sound_denominator()));
}

TEST_F(StoredEffects, NamesFollowTheRunAndChangedFamiliesAreDropped) {
  const Json stored = result;
  CurrentNames unchanged = current_names();
  unchanged.renew(result, {});
  EXPECT_EQ(Json(result), stored);
  EXPECT_EQ(unchanged.dropped_note("circuit features"), "");

  result.features.front().family = 0;
  result.features.front().name = "of an earlier map";
  result.dictionaries.front().family_fingerprint = "of an earlier map";
  CurrentNames changed = current_names();
  changed.renew(result, {});
  EXPECT_EQ(result.features.front().family, 1);
  EXPECT_EQ(result.features.front().name, "words: than, sum, 48, 40");
  EXPECT_THAT(column(result.families, &NamedFamily::dictionary),
              ElementsAre("blocks.1.hook_mlp_out", "blocks.1.hook_mlp_out"));
  EXPECT_THAT(changed.dropped_note("circuit features"), HasSubstr("families of blocks.0.hook_mlp_out have changed"));
}

TEST_F(StoredEffects, ARunThatIsGoneOrOfAnotherDictionaryNamesNothing) {
  result.features.front().name = "as stored";
  result.dictionaries.front().sha256 = "of other weights";
  const Json stored = result;
  CurrentNames names = current_names();
  names.renew(result, {});
  EXPECT_THAT(names.runs(), ElementsAre(testing::Key("blocks.1.hook_mlp_out")));
  const Scratch elsewhere;
  current_names(elsewhere / "effects").renew(result, {});
  EXPECT_EQ(Json(result), stored);
}

TEST(StoredTerms, LoseTheNamesOfADictionaryThatDoesNotFit) {
  const auto result = read_result<ExplainedResult>(stored_folder("explained/summary.json"));
  ExplainedCircuit circuit = result.circuits.front();
  auto details = read_result<CircuitDetails>(stored_folder("explained") / circuit.details);
  EXPECT_EQ(circuit.within, "circuit");
  const std::set<std::string> unfit = unfit_dictionaries(circuit.dictionaries);
  ASSERT_THAT(unfit, ElementsAre("blocks.0.hook_mlp_out"));
  CurrentNames names(stored_folder("explained"), result.dictionaries);
  names.renew(circuit, unfit);
  names.renew(details, unfit);
  for (const std::string& text : {Json(circuit).dump(), Json(details).dump()})
    EXPECT_THAT(text, AllOf(Not(HasSubstr("sums: 21, 14")), HasSubstr("sums: one")));
  EXPECT_THAT(details.nodes.at("m0").top_families.value(), IsEmpty());
  EXPECT_THAT(details.nodes.at("m1").top_families.value(), Not(IsEmpty()));
}

TEST(StoredOverlap, NamesSharedFeaturesAsTheirRunsDoNowAndOnlyWhereTheDictionariesFit) {
  auto result = read_result<FeatureOverlapResult>(stored_folder("circuit-studies/features.json"));
  result.views.at(0).shared.front().fires_on = "inside a sheaf";
  result.views.at(1).shared.front().family = "7 of an earlier map";
  EXPECT_THAT(overlap_document(result).for_terminal(),
              AllOf(HasSubstr("of an earlier map"), Not(HasSubstr("inside a sheaf"))));
  EXPECT_THAT(overlap_document(result, stored_folder("circuit-studies")).for_terminal(),
              AllOf(Not(HasSubstr("of an earlier map")), HasSubstr("sums: 21, 14, 41, 13")));
}

}  // namespace
}  // namespace mechgraph
