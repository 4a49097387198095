"""RePlay's ItemKNN. RePlay pins its own library versions, so it runs in its own environment."""

from replay.data import Dataset, FeatureHint, FeatureInfo, FeatureSchema, FeatureType
from replay.models import ItemKNN
from replay.utils.session_handler import State

from benchmarks.peers.common import arguments, local_spark, read_plays


def main() -> None:
    args = arguments(neighbours=10)
    spark = State(local_spark()).session
    schema = FeatureSchema(
        [
            FeatureInfo("user_id", FeatureType.CATEGORICAL, FeatureHint.QUERY_ID),
            FeatureInfo("item_id", FeatureType.CATEGORICAL, FeatureHint.ITEM_ID),
            FeatureInfo("weight", FeatureType.NUMERICAL, FeatureHint.RATING),
        ]
    )
    plays = Dataset(schema, read_plays(spark, args.plays), check_consistency=False)
    lists = ItemKNN(num_neighbours=args.neighbours).fit_predict(plays, k=args.top_n)
    rank = "row_number() OVER (PARTITION BY user_id ORDER BY weight DESC, item_id) AS rank"
    lists.selectExpr("user_id", "item_id", rank).write.parquet(str(args.output))


if __name__ == "__main__":
    main()
