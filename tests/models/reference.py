"""The SSM paper's equations on dense matrices. It shares no code with the package."""

import numpy as np


def ratings(counts):
    found = np.zeros(counts.shape)
    for user, row in enumerate(counts):
        played = row[row > 0]
        found[user, row > 0] = 4 * ((played <= played[:, None]) @ played) / max(played.sum(), 1)
    return found


def divide(above, below):
    return np.where(below > 1e-9, above / np.maximum(below, 1e-9), 0)


def nearest(closeness, k):
    """Whether each user is among each row's k others of highest positive closeness."""
    closeness = closeness.round(12) * (1 - np.eye(len(closeness)))
    places = np.argsort(np.argsort(-closeness, axis=1, kind="stable"), axis=1)
    return (places < k) & (closeness > 0)


def predictions(world, users, items, k=20, similarity="cosine", equivalence="jaccard", alpha=0.7):
    """For each kind of neighbour, the predicted rating of each pair, with NaN for none."""
    rated, heard, friends = ratings(world.counts), world.counts > 0, world.friends * 1.0
    means = divide(rated.sum(axis=1), heard.sum(axis=1))[:, None]
    centred = (rated - means) * heard
    vectors = centred if similarity == "pearson" else rated
    unit = divide(vectors, np.linalg.norm(vectors, axis=1, keepdims=True))
    alike = (unit @ unit.T).round(12)

    common, degrees = friends @ friends, friends.sum(axis=1, keepdims=True)
    union, product = degrees + degrees.T - common, np.sqrt(degrees * degrees.T)
    social = divide(common, union if equivalence == "jaccard" else product)
    combined = np.sqrt(alpha * alike.clip(0) ** 2 + (1 - alpha) * social**2)
    logs = np.log(np.maximum(degrees, 1))
    trust = friends * logs.T / (1 + logs)

    def predict(weights):
        own = weights[users]
        above = (own * centred[:, items].T).sum(axis=1)
        guess = means[users, 0] + divide(above, abs(own).sum(axis=1))
        exists = (own * heard[:, items].T).any(axis=1) & heard.any(axis=1)[users]
        return np.where(exists, guess.clip(0, 4), np.nan)

    return {
        "rating": predict(alike * nearest(alike, k)),
        "trust": predict(trust * alike * nearest(trust, k)),
        "equivalence": predict(combined * nearest(combined, k)),
        "friend": predict(alike * nearest(alike * friends, k)),
    }
